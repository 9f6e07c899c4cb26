"""Adds and removes imports by splicing text, so that every other byte stays."""

import re
from collections.abc import Callable, Collection

from migrator.edit.document import Document, is_docstring, outermost_function
from migrator.edit.statements import Import, from_statement, imports_of, is_type_checking, module_of
from migrator.syntax.contexts import in_annotation
from migrator.syntax.source import Source
from migrator.syntax.tree import Node

_COMMENT = re.compile(r"#[^\r\n]*")


def add_import(source: Source, text: str, module: str, name: str, alias: str | None = None) -> str:
    """`text` with `from module import name` before the name's first use.

    A name used only as a type joins its package under `if TYPE_CHECKING:`, where the file has that.
    """
    document, new = Document.of(text), Import(module, name, alias)
    uses = document.uses.get(new.bound, [])
    if uses and all(_is_deferred(document, use) for use in uses) and new not in imports_of(document.body):
        for block in filter(is_type_checking, document.body):
            if any(found.package == new.package for found in imports_of(block.all("body"))):
                return insert_import(document, new, source, block=block)
    return insert_import(document, new, source, before=document.first_use([new.bound]))


def _is_deferred(document: Document, use: Node) -> bool:
    return use.kind == "SimpleString" or (document.defers_annotations and in_annotation(use))


def insert_import(
    document: Document,
    new: Import,
    source: Source,
    *,
    block: Node | None = None,
    before: int | None = None,
    local: Collection[str] = (),
) -> str:
    """The text with an import in a block, or at the top level before an offset. `local` names first-party modules."""
    statements = (block or document.root).all("body")
    earlier = [node for node in statements if before is None or node.lo < before]
    if new in imports_of(earlier):
        return document.text
    for statement in earlier:
        is_open = statement.kind == "ImportFrom" and statement["names"].kind != "ImportStar"
        if new.name and is_open and module_of(statement) == new.module:
            return _merge(document, statement, new, source.newline)
    if block and not document.starts_line(statements[0]):  # `if x: a; b`
        at, origin = statements[0].lo, f"from {new.module} " if new.name else ""
        return f"{document.text[:at]}{origin}import {new.clause}; {document.text[at:]}"
    lead = document.lead(statements[0]) if block else ""
    line = f"{lead}{from_statement([new], lead, document.indent)}\n"
    above = [node for node in earlier if before is None or document.below(node) <= before]  # not `import a; use()`
    if run := _best_run(document, above, new, local):
        return _insert_sorted(document, run, new, line, source.newline, local)
    if source.is_notebook and not block and len(earlier) < len(statements):  # a cell above may install the package
        return document.insert(document.above(statements[len(earlier)]), line + "\n", source.newline)
    if statements and is_docstring(statements[0]):
        return document.insert(document.below(statements[0]), line if block else "\n" + line, source.newline)
    if not statements:
        return document.insert(len(document.text), line, source.newline)
    gap = "\n\n" if statements[0].is_a("FunctionDef", "ClassDef") and not block else "\n"
    return document.insert(document.above(statements[0]), line + gap, source.newline)


def _best_run(document: Document, statements: list[Node], new: Import, local: Collection[str]) -> list[Node]:
    """Code between imports may prepare the next ones, as by changing `sys.path`, so like goes with like."""
    runs = list(document.import_runs(statements))
    for run in runs:
        if any(found.package == new.package for found in imports_of(run)):
            return run
    if new.package in local:
        runs = [run for run in runs if any(found.package in local for found in imports_of(run))] or runs[:1]
    return (runs[0] if new.section() < Import("openai").section() else runs[-1]) if runs else []


def _insert_sorted(
    document: Document, run: list[Node], new: Import, line: str, newline: str, local: Collection[str]
) -> str:
    firsts = {statement: imports_of([statement])[0] for statement in run}
    previous = [statement for statement in run if firsts[statement].order(local) <= new.order(local)]
    peers = [statement for statement in run if firsts[statement].section(local) == new.section(local)]
    if previous and (previous[-1] in peers or not peers):
        return document.insert(document.below(previous[-1]), line if peers else "\n" + line, newline)
    following = (peers or run)[0]
    return document.insert(document.above(following), line if peers else line + "\n", newline)


def _merge(document: Document, statement: Node, new: Import, newline: str) -> str:
    text, aliases = document.text, statement.all("names")
    following = next((alias for alias in aliases if Import.of(alias).member_order() > new.member_order()), None)
    if document.starts_line(statement) and not re.search(r"[\r\n]", text[statement.start : statement.end]):
        members = [Import.of(alias) for alias in aliases]
        members.insert(aliases.index(following) if following else len(members), new)
        merged = from_statement(members, document.lead(statement), document.indent, newline)
        return text[: statement.start] + merged + text[statement.end :]
    neighbour = following or aliases[-1]
    line = f"{document.lead(neighbour)}{new.clause},\n"
    has_own_line = document.starts_line(neighbour) and text[statement.end - 1] == ")"
    if following and has_own_line:
        return document.insert(document.line_start(following.start), line, newline)
    if following:
        return f"{text[: following.start]}{new.clause}, {text[following.start :]}"
    if has_own_line and re.match(r",[ \t]*[#\r\n]", text[neighbour.end : statement.end]):
        return document.insert(document.line_end(neighbour.end), line, newline)
    return f"{text[: neighbour.end]}, {new.clause}{text[neighbour.end :]}"


def remove_unused_imports(source: Source, text: str, is_imported_from_here: Callable[[str], bool] | None = None) -> str:
    """`text` without the imported names that `source.text` used and it no longer does."""
    if source.path.name == "__init__.py":  # its imports are the package's interface
        return text
    used_before = Document.of(source.text).uses
    while True:
        document = Document.of(text)
        unused = (alias for alias in document.aliases if _is_unused(document, alias, used_before))
        unused = (a for a in unused if not (is_imported_from_here and is_imported_from_here(Import.of(a).bound)))
        # One at a time in each function, or else one outside them, since a removal looks at what is around it.
        firsts: dict[Node | None, Node] = {}
        for alias in unused:
            firsts.setdefault(outermost_function(alias), alias)
        if not firsts:
            return text
        within = [(function, alias) for function, alias in firsts.items() if function]
        if within:
            text = document.joined((function, _without(document, alias, source.newline)) for function, alias in within)
        else:
            text = _without(document, firsts[None], source.newline)


def _without(document: Document, alias: Node, newline: str) -> str:
    is_alone = len(alias.siblings) == 1
    return _without_statement(document, alias.parent, newline) if is_alone else _without_name(document, alias)


def _is_unused(document: Document, alias: Node, used_before: Collection[str]) -> bool:
    found, statement = Import.of(alias), alias.parent
    if found.bound not in used_before or found.bound in document.uses:
        return False
    is_exported = found.alias == (found.name or found.module)
    is_kept = "F401" in document.text[statement.start : document.line_end(statement.end)]
    # The last import of a `try` tells whether the package is installed.
    is_probe = statement.is_in("Try", "body") and len(imports_of(statement.siblings)) == 1
    in_type_comment = re.search(rf"#\s*type:[^\r\n]*\b{re.escape(found.bound)}\b", document.text)
    return not (is_exported or is_kept or is_probe or in_type_comment)


def _without_name(document: Document, alias: Node) -> str:
    text, aliases = document.text, alias.siblings
    index = aliases.index(alias)
    comma = re.compile(r"[ \t]*,?[ \t]*").match(text, alias.end)
    start, end = alias.start, comma.end() if comma else alias.end
    in_parentheses = text[alias.parent.end - 1] == ")"
    if in_parentheses and document.starts_line(alias) and text[end] in "\r\n":
        start, end = document.line_start(start), document.line_end(end)
    elif alias is aliases[-1] and not (in_parentheses and document.starts_line(alias)):
        start, end = aliases[index - 1].end, alias.end
    elif alias is not aliases[-1] and "#" not in text[start : aliases[index + 1].start]:
        end = aliases[index + 1].start
    return text[:start] + text[end:]


def _without_statement(document: Document, statement: Node, newline: str) -> str:
    text, siblings, parent = document.text, statement.siblings, statement.parent
    filler = []
    if len(siblings) == 1 and parent.kind != "Module":
        if is_type_checking(parent) and not parent.get("orelse") and not parent.mark:
            return _without_statement(document, parent, newline)
        filler = ["pass"]
    if not (document.starts_line(statement) and document.ends_line(statement)):
        start, end = statement.lo, statement.hi
        if not document.ends_line(statement):
            end = siblings[siblings.index(statement) + 1].lo
        elif statement is not siblings[0]:
            start = siblings[siblings.index(statement) - 1].hi
        comments = [f"  {comment}" for comment in _COMMENT.findall(text, start, end)]
        last = document.line_end(end)
        rest = text[end:last].rstrip("\r\n")
        return text[:start] + "".join(filler) + rest + "".join(comments) + text[end + len(rest) :]
    start, end = document.line_start(statement.lo), document.line_end(statement.hi)
    kept = "".join(document.lead(statement) + line + newline for line in _COMMENT.findall(text, start, end) + filler)
    head, tail = text[:start], text[end:]
    if not kept:
        if head.endswith(newline * 2) and tail.startswith(newline):  # the section is gone, so its empty line goes
            head = head.removesuffix(newline)
        elif not head:
            tail = tail.lstrip("\r\n")
    return head + kept + tail
