from migrator.rule import Example, Hold, Rewrite, Rule, Steps
from migrator.rule.calls import Requests
from migrator.rule.edit import Edit, Removal, indentation, owns_lines, replace
from migrator.rule.syntax import Node, frame_of, variable_of

from .support.survey import CLASSES, Survey, imported_name, project_wide, survey

rule = Rule(
    "RM125",
    "old-imports",
    "An import of something that only the 0.x SDK has",
    """
    `openai.error` is gone, and the errors are in `openai` itself. Classes such as `ChatCompletion` give way to
    `import openai`. An import that another file relies on holds the 0.x calls.
    """,
    Example(
        """
        from openai import ChatCompletion
        from openai.error import RateLimitError

        try:
            ChatCompletion.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        except RateLimitError:
            print("Busy.")
        """,
        """
        try:
            require_success(
                openai.responses.create(
                    model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False
                )
            )
        except RateLimitError:
            print("Busy.")
        """,
        options="--upgrade-sdk",
    ),
)

_KEPT_ERRORS = ("APIConnectionError", "APIError", "AuthenticationError", "OpenAIError", "RateLimitError")


@rule.checks_call
@project_wide
def imports(requests: Requests, near: Node) -> Steps:
    found = survey(requests, near)
    for alias in found.imports:
        foreign = (use.node for use in requests.tracer.uses(alias) if use.node.module is not alias.module)
        if not _binds_the_module(alias) and (reader := next((n for n in foreign if n.kind != "Param"), None)):
            yield Hold(reader, "This gets a name of the 0.x SDK through another file.", "Import it from `openai`.")
    for statement in dict.fromkeys(alias.parent for alias in found.imports if alias.kind == "ImportAlias"):
        yield from _restated(found, statement)


def _binds_the_module(alias: Node) -> bool:
    """True of `import openai`, and also of `import openai.error`."""
    is_plain = alias.parent.kind == "Import" and not alias.get("asname")
    return is_plain and imported_name(alias).partition(".")[0] == "openai"


def _restated(found: Survey, statement: Node) -> Steps:
    aliases = statement.all("names")
    gone = [
        alias
        for alias in aliases
        if alias in found.imports and (statement.kind == "Import" or alias["name"].dotted not in _KEPT_ERRORS)
        if found.imports[alias].partition(".")[0] in (*CLASSES, "error", "InvalidRequestError")
    ]
    if not gone and not imported_name(aliases[0]).startswith("openai.error."):
        return
    lines = []
    needs_module = any(
        _binds_the_module(alias) or (found.imports[alias] in (*CLASSES, "error") and variable_of(alias).reads)
        for alias in gone
    )
    mentions = [node for node in statement.module.names["openai"] if node not in gone]
    definitions = [node for mention in mentions for node in variable_of(mention).definitions]
    if needs_module and not all(node.kind == "ImportAlias" and _binds_the_module(node) for node in definitions):
        yield Hold(statement, "`openai` means something else in this file.", "Rename that.")
    has_module = any(_is_there_already(node, statement) for node in definitions if node not in found.imports)
    if needs_module and not has_module:
        lines.append("import openai")
    if kept := ", ".join(alias.code for alias in aliases if alias not in gone):
        lines.append(f"import {kept}" if statement.kind == "Import" else f"from openai import {kept}")
    edit: Edit = replace(
        statement, (f"\n{indentation(statement)}" if owns_lines(statement) else "; ").join(lines) or "pass"
    )
    if not lines and owns_lines(statement):
        edit = Removal(statement)
    yield Rewrite(
        statement, "An import from the 0.x SDK", [edit], "import from the current one", answers_for_effects=True
    )


def _is_there_already(alias: Node, statement: Node) -> bool:
    return alias.parent.parent.kind == "Module" or (
        frame_of(alias) is frame_of(statement) and alias.parent in statement.siblings
    )
