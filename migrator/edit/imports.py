"""Adds the imports that rewritten code needs, and removes those that it no longer does."""

import re
from collections.abc import Callable, Collection

from migrator.edit.build import insert_lines, replace, wrap
from migrator.edit.lines import (
    above,
    below,
    comments_within,
    ends_line,
    indent_step,
    indentation,
    is_multiline,
    line_end,
    line_start,
    starts_line,
)
from migrator.edit.model import Edit, Removal, Splice
from migrator.edit.names import first_statement, outermost_function, uses
from migrator.edit.render import applied
from migrator.edit.statements import (
    DEFERRED_ANNOTATIONS,
    Section,
    clause,
    imports_of,
    is_docstring,
    is_import,
    is_type_checking,
    member_order,
    order,
    section,
    top_imports,
    written,
)
from migrator.project.imports import Import
from migrator.syntax.contexts import in_annotation
from migrator.syntax.module import Module
from migrator.syntax.source.notebook import CELL_MARKER
from migrator.syntax.tree import Node

_REST_OF_LINE = re.compile(r"[ \t,]*(?:(?=#)|(?P<break>\r\n?|\n))")


def add_import(module: Module, new: Import) -> Module:
    """A name used only as a type joins its package under `if TYPE_CHECKING:`, where the file has that."""
    needs, present = uses(module, new.bound), top_imports(module)
    evaluated = [
        use for use in needs if use.kind == "Name" and not (DEFERRED_ANNOTATIONS in present and in_annotation(use))
    ]
    if needs and not evaluated and new not in present:
        for block in filter(is_type_checking, module.root.children):
            if _has_package(block.all("body"), [new.package]):
                return applied(module, import_edits(block, new, before=block.hi))
    return applied(module, import_edits(module.root, new, before=first_statement(module.root, needs)))


def import_edits(block: Node, new: Import, *, before: int, local: Collection[str] = ()) -> list[Edit]:
    """What puts an import in a module, a function or an `if`, before an offset. `local` names first-party modules."""
    module, statements, is_top = block.module, block.all("body"), block.kind == "Module"
    earlier = [node for node in statements if node.lo < before]
    if new in imports_of(earlier):
        return []
    for statement in filter(is_import, earlier):
        first = Import.of(statement["names"])
        if new.name and first.module == new.module and first.name not in ("", "*"):
            return [_merged(statement, new)]
    if not statements:
        return [insert_lines(block, block.hi, written([new]) + "\n")]
    if not starts_line(statements[0]):  # `if x: a; b`
        return [wrap(statements[0], [written([new]), "; "], [])]
    margin = indentation(statements[0])
    line = f"{margin}{written([new], margin, indent_step(module))}\n"
    finished = [node for node in earlier if before == block.hi or below(node) <= before]  # not `import a; use()`
    if run := _best_run(finished, new, local):
        return [_sorted_into(run, new, line, local)]
    if module.source.is_notebook and is_top and earlier != statements:  # a cell above may install the package
        return [insert_lines(block, above(statements[len(earlier)]), line + "\n")]
    if is_docstring(statements[0]):
        return [insert_lines(block, below(statements[0]), "\n" + line if is_top else line)]
    gap = "\n\n" if statements[0].is_a("FunctionDef", "ClassDef") and is_top else "\n"
    return [insert_lines(block, above(statements[0]), line + gap)]


def _has_package(statements: list[Node], packages: Collection[str]) -> bool:
    return any(found.package in packages for found in imports_of(statements))


def _best_run(statements: list[Node], new: Import, local: Collection[str]) -> list[Node]:
    """Of the runs of imports within one cell. Code between them may prepare the next, so like goes with like."""
    runs: list[list[Node]] = []
    for previous, node in zip([None, *statements], statements, strict=False):
        if not is_import(node):
            continue
        if not (previous and is_import(previous)) or CELL_MARKER.search(node.module.source.text, previous.hi, node.lo):
            runs.append([])
        runs[-1].append(node)
    if alike := [run for run in runs if _has_package(run, [new.package])]:
        return alike[0]
    if new.package in local:
        runs = [run for run in runs if _has_package(run, local)] or runs[:1]
    return (runs[0] if section(new) < Section.THIRD_PARTY else runs[-1]) if runs else []


def _sorted_into(run: list[Node], new: Import, line: str, local: Collection[str]) -> Splice:
    # An import that stood above the package's first may prepare it.
    first = next((node for node in run if _has_package([node], [new.package])), run[0])
    previous = [
        node for node in run if node.lo < first.lo or order(Import.of(node["names"]), local) <= order(new, local)
    ]
    peers = [node for node in run if section(Import.of(node["names"]), local) == section(new, local)]
    if previous and (previous[-1] in peers or not peers):
        return insert_lines(previous[-1], below(previous[-1]), line if peers else "\n" + line)
    following = next((node for node in peers if node.lo >= first.lo), run[0])
    return insert_lines(following, above(following), line if peers else line + "\n")


def _merged(statement: Node, new: Import) -> Splice:
    module, aliases, members = statement.module, statement.all("names"), imports_of([statement])
    text, last = module.source.text, aliases[-1]
    index = next((at for at, found in enumerate(members) if member_order(found) > member_order(new)), len(members))
    if starts_line(statement) and not is_multiline(statement):
        members.insert(index, new)
        return replace(statement, written(members, indentation(statement), indent_step(module)))
    if index < len(aliases):
        following = aliases[index]
        return wrap(following, [clause(new), f",\n{indentation(following)}" if _is_listed(following) else ", "], [])
    if _is_listed(last) and re.match(r",[ \t]*[#\r\n]", text[last.end : statement.end]):
        return insert_lines(last, line_end(text, last.end).end(), f"{indentation(last)}{clause(new)},\n")
    return wrap(last, [], [", ", clause(new)])


def _is_listed(alias: Node) -> bool:
    """Whether it starts a line within parentheses."""
    return starts_line(alias) and alias.parent.end > alias.siblings[-1].end


def remove_unused_imports(
    original: Module, module: Module, is_imported_from_here: Callable[[str], bool] = lambda _: False
) -> Module:
    """Without the imported names that the original used, and that are no longer used."""
    if module.path.name == "__init__.py":  # its imports are the package's interface
        return module
    while True:
        # One at a time in each function, since a removal looks at the lines around it, and may leave another unused.
        firsts: dict[Node | None, Node] = {}
        for alias in module.imports:
            name = Import.of(alias).bound
            if uses(original, name) and _is_unused(alias) and not is_imported_from_here(name):
                firsts.setdefault(outermost_function(alias), alias)
        if not firsts:
            return module
        module = applied(module, map(_without, firsts.values()))


def _is_unused(alias: Node) -> bool:
    found, statement, text = Import.of(alias), alias.parent, alias.module.source.text
    if uses(alias.module, found.bound):
        return False
    is_exported = found.alias == (found.name or found.module)
    comments = comments_within(alias.module, statement.start, line_end(text, statement.end).end())
    is_kept = any("F401" in text[start:end] for start, end in comments)
    # The last import of a `try` tells whether the package is installed.
    is_probe = statement.is_in("Try", "body") and len(imports_of(statement.siblings)) == 1
    in_type_comment = re.search(rf"#\s*type:[^\r\n]*\b{re.escape(found.bound)}\b", text)
    return not (is_exported or is_kept or is_probe or in_type_comment)


def _without(alias: Node) -> Edit:
    statement, block = alias.parent, alias.parent.parent
    if len(alias.siblings) == 1:
        is_emptied = is_type_checking(block) and block.children[1:] == [statement] and not block.mark
        return _without_statement(block if is_emptied else statement)
    text = alias.module.source.text
    if _is_listed(alias) and (rest := _REST_OF_LINE.match(text, alias.end)):  # the comments around it stay in place
        return Splice(alias, line_start(text, alias.start) if rest["break"] else alias.start, rest.end(), ())
    return Removal(alias)


def _without_statement(statement: Node) -> Splice:
    """Unlike a `Removal`, this keeps the empty lines that set the imports apart from the code."""
    module, siblings = statement.module, statement.siblings
    text, newline = module.source.text, module.source.newline
    index, is_alone = siblings.index(statement), len(siblings) == 1 and statement.parent is not module.root
    if is_alone and not starts_line(statement):
        return replace(statement, "pass")
    if not ends_line(statement):
        return Splice(statement, statement.lo, siblings[index + 1].lo, ())
    if not starts_line(statement):
        return Splice(statement, siblings[index - 1].hi, statement.hi, ())
    start, end = line_start(text, statement.lo), below(statement)
    if not (is_alone or comments_within(module, start, end)):
        if text.endswith(newline * 2, 0, start) and text.startswith(newline, end):
            end += len(newline)  # the section is gone, so its empty line goes
        elif not start:
            end = len(text) - len(text[end:].lstrip("\r\n"))
    return Splice(statement, start, end, (indentation(statement), "pass\n") if is_alone else ())
