"""Writes definitions out: as a new module, or into a file that has names and habits of its own."""

import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import count

from migrator.edit.document import Document, is_docstring
from migrator.edit.imports import insert_import
from migrator.edit.statements import IMPORTS, Import, import_block, imports_of, is_type_checking
from migrator.engine.adapters.copies import reusable_names
from migrator.engine.adapters.library import Selection, select
from migrator.engine.adapters.placement import CHAT_CALL
from migrator.spec.adapters import EDITION, INLINE_END, INLINE_START, MODULE_HEADER, generated_spans
from migrator.syntax.scopes import scope_of
from migrator.syntax.source import Source
from migrator.syntax.tree import Node

_STRING = re.compile(r'''#.*|"""(?s:.*?)"""|"((?:[^"\\\n]|\\.)*)"''')


def new_module(wanted: Iterable[str]) -> str:
    selection = select(wanted)
    at_run_time = [found for name, found in selection.imports.items() if name not in selection.type_only]
    header = f'{_marked(MODULE_HEADER)}\n\nThey are yours to edit. A later run only adds what is missing.\n"""'
    imports = import_block([Import("__future__", "annotations"), *at_run_time])
    parts = [header, imports, _type_imports(selection, selection.type_only, {})]
    return _joined([*filter(None, parts)], [definition.code for definition in selection.definitions]) + "\n"


def _marked(marker: str) -> str:
    return marker.replace("`migrate fix`.", EDITION)


def free_name(name: str, is_free: Callable[[str], bool]) -> str:
    return next(filter(is_free, (name + "_" * number for number in count())))


def needs_openai_to_load(document: Document) -> bool:
    return any(found.package == "openai" for found in imports_of(document.body))


def imports_openai_late(document: Document) -> bool:
    """Whether a file takes care to load without the SDK."""
    is_imported = any(Import.of(alias).package == "openai" for alias in document.aliases)
    return is_imported and not needs_openai_to_load(document)


def copy_into(source: Source, text: str, wanted: Mapping[str, str]) -> str:
    """`text` with the definitions that it lacks. `wanted` gives the local names that it already calls them by."""
    document = Document.of(text)
    present = reusable_names(document)
    selection = select(wanted, present)
    if not selection.definitions:
        return text
    names = {**present, **wanted}
    for definition in selection.definitions:
        names.setdefault(definition.name, free_name(definition.name, lambda name: not document.mentions(name)))
    for name in selection.builtins:
        if _shadows_builtin(document, name):
            selection.imports[name] = Import("builtins", name)
    names |= {name: _import_name(document, found) for name, found in selection.imports.items()}

    imports = {name: found.called(names[name]) for name, found in selection.imports.items()}
    at_run_time = [found for name, found in imports.items() if name not in selection.type_only]
    guarded = [found for found in at_run_time if found.package == "openai" and imports_openai_late(document)]
    known = imports_of(node for top in document.body for node in (top.all("body") if is_type_checking(top) else [top]))
    types = _type_imports(selection, {name for name in selection.type_only if imports[name] not in known}, names)
    quoted = None if document.defers_annotations else selection.type_only
    definitions = [definition.render(names, quoted) for definition in selection.definitions]
    code = _joined([*filter(None, [import_block(guarded), types])], definitions)
    if guarded:
        code = f"try:\n{textwrap.indent(code, '    ')}\n\nexcept ImportError:  # the SDK is optional here\n    pass"
    code = _restyled(code, document)

    for found in at_run_time:
        if found not in guarded:
            document = Document.of(insert_import(document, found, source, before=_limit(document, wanted.values())))
    return _insert_code(document, code, source, _limit(document, wanted.values()))


def _type_imports(selection: Selection, which: Collection[str], names: Mapping[str, str]) -> str:
    block = import_block((selection.imports[name].called(names.get(name, name)) for name in which), "    ")
    return block and f"if {names.get('TYPE_CHECKING', 'TYPE_CHECKING')}:\n{block}"


def _joined(preamble: list[str], definitions: list[str]) -> str:
    """Two empty lines around a function or class, and one between anything else."""
    code, was_block = "\n\n".join(preamble), False
    for definition in definitions:
        is_block = _is_block(definition)
        code += ("\n\n\n" if is_block or was_block else "\n\n") + definition
        was_block = is_block
    return code.lstrip("\n")


def _is_block(code: str) -> bool:
    return code.startswith(("def ", "async def ", "class ", "@"))


def _has_star_import(document: Document) -> bool:
    return any(alias.kind == "ImportStar" for alias in document.aliases)


def _is_global(document: Document, binding: Node, name: str) -> bool:
    return scope_of(binding).kind == "Module" or any(use.parent.kind == "Global" for use in document.uses.get(name, []))


def _shadows_builtin(document: Document, name: str) -> bool:
    if name == "any" and _has_star_import(document):  # NumPy exports its own
        return True
    return any(_is_global(document, node, name) for node in document.bindings.get(name, []))


def _import_name(document: Document, found: Import) -> str:
    def is_free(name: str) -> bool:
        nodes = [node for node in document.bindings.get(name, []) if _is_global(document, node, name)]
        if nodes:
            return all(node.kind == "ImportAlias" and Import.of(node) == found.called(name) for node in nodes)
        # A star import can bind any plain name, and a name that nothing binds may come from a notebook's `%run`.
        is_unbound = name in document.uses and name not in document.bindings
        return not is_unbound and not (name == found.bound and _has_star_import(document))

    return free_name(found.bound, is_free)


def _restyled(code: str, document: Document) -> str:
    code = re.sub(r"(?m)^(?: {4})+", lambda lead: document.indent * (len(lead[0]) // 4), code)
    if document.quote == '"':
        return code
    return _STRING.sub(lambda string: string[0] if string[1] is None or "'" in string[1] else f"'{string[1]}'", code)


def _limit(document: Document, names: Collection[str]) -> int:
    """The adapters must stand before their first use, and before any call that a later run may migrate."""
    spans = generated_spans(document.text)
    if spans and spans[0][0]:
        return spans[0][0]
    calls = (
        node.lo
        for node in document.body
        if not is_docstring(node) and CHAT_CALL.search(document.text, node.lo, node.hi)
    )
    is_import = {node.lo for node in document.body if node.kind in IMPORTS}
    return min(
        document.first_use(names), next((start for start in calls if start not in is_import), len(document.text))
    )


def _insert_code(document: Document, code: str, source: Source, limit: int) -> str:
    text, newline = document.text, source.newline
    if spans := generated_spans(text):
        start, end = spans[-1]
        if EDITION not in text[start:end]:
            code = f"# The rest was added by a later {EDITION}\n{code}"
        if text.endswith(INLINE_END, 0, end):
            return document.insert(document.line_start(end), f"{code}\n\n\n", newline)
        return document.insert(end, f"\n\n{code}\n", newline)
    block = f"{_marked(INLINE_START)}\n{code}\n\n\n{INLINE_END}\n"
    earlier = [node for node in document.body if node.lo < limit]
    if not (preamble := [node for node in earlier if _is_preamble(node) and document.below(node) <= limit]):
        return document.insert(document.above(document.body[len(earlier)]), block + "\n\n", newline)
    offset = document.below(preamble[-1])
    gap = "\n" if text.startswith(newline, offset) else "\n\n"
    is_last = offset == len(text) or text.startswith((newline * 2, "# <notebook cell"), offset)
    lead = "\n\n" if _is_block(code) else "\n"
    return document.insert(offset, f"{lead}{block}{'' if is_last else gap}", newline)


def _is_preamble(statement: Node) -> bool:
    is_first = statement.parent.children[0] is statement
    holds_imports = statement.is_a("If", "Try") and statement["body"].kind in IMPORTS
    return statement.kind in IMPORTS or holds_imports or (is_first and is_docstring(statement))
