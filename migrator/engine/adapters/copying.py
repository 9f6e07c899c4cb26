"""Writes definitions out: as a new module, or into a file that has names and habits of its own."""

import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping

from migrator.edit.build import insert_lines, wrap
from migrator.edit.imports import import_edits
from migrator.edit.lines import above, below, indent_step, line_start
from migrator.edit.model import Span, Splice, Verbatim
from migrator.edit.names import all_import, bindings, first_statement, free_name, is_mentioned, uses
from migrator.edit.render import applied, render, usual_quote, with_text
from migrator.edit.statements import (
    DEFERRED_ANNOTATIONS,
    import_block,
    imports_of,
    is_docstring,
    is_import,
    is_type_checking,
    top_imports,
)
from migrator.engine.adapters.copies import reusable_names
from migrator.engine.adapters.library import Selection, select
from migrator.engine.adapters.placement import chat_calls
from migrator.project.imports import Import
from migrator.spec.adapters import EDITION, INLINE_END, INLINE_START, MODULE_HEADER, generated_spans
from migrator.syntax.module import Module
from migrator.syntax.tree import Node


def new_module(wanted: Iterable[str], *, is_typed: bool = True) -> str:
    selection = select(wanted, is_typed=is_typed)
    at_run_time = [found for name, found in selection.imports.items() if name not in selection.type_only]
    header = f'{_marked(MODULE_HEADER)}\n\nThey are yours to edit. A later run only adds what is missing.\n"""'
    imports = import_block([DEFERRED_ANNOTATIONS, *at_run_time] if is_typed else at_run_time)
    parts = [header, imports, _type_imports(selection, selection.type_only, {})]
    return _joined([*filter(None, parts)], [definition.code for definition in selection.definitions]) + "\n"


def _marked(marker: str) -> str:
    return marker.replace("`migrate fix`.", EDITION)


def needs_openai_to_load(module: Module) -> bool:
    return any(found.package == "openai" for found in top_imports(module))


def imports_openai_late(module: Module) -> bool:
    """Whether a file takes care to load without the SDK."""
    is_imported = any(Import.of(alias).package == "openai" for alias in module.imports)
    return is_imported and not needs_openai_to_load(module)


def copy_into(module: Module, wanted: Mapping[str, str], *, is_typed: bool) -> Module:
    """The file with the definitions that it lacks. `wanted` gives the local names that it already calls them by."""
    present = reusable_names(module)
    selection = select(wanted, present, is_typed=is_typed)
    if not selection.definitions:
        return module
    names = {**present, **wanted}
    for definition in selection.definitions:
        names.setdefault(definition.name, free_name(definition.name, lambda name: not is_mentioned(module, name)))
    for name in selection.builtins:
        if module.global_variable(name).definitions or (name == "any" and module.stars):  # NumPy exports its own
            selection.imports[name] = Import("builtins", name)
    names |= {name: _import_name(module, found) for name, found in selection.imports.items()}

    imports = {name: found.called(names[name]) for name, found in selection.imports.items()}
    at_run_time = [found for name, found in imports.items() if name not in selection.type_only]
    guarded = [found for found in at_run_time if found.package == "openai" and imports_openai_late(module)]
    known = imports_of(
        node for top in module.root.children for node in (top.all("body") if is_type_checking(top) else [top])
    )
    types = _type_imports(selection, {name for name in selection.type_only if imports[name] not in known}, names)
    definitions = [_fitted(definition.code, module, names, selection.type_only) for definition in selection.definitions]
    code = _joined([*filter(None, [import_block(guarded), types])], definitions)
    if guarded:
        code = f"try:\n{textwrap.indent(code, '    ')}\n\nexcept ImportError:  # the SDK is optional here\n    pass"
    step = indent_step(module)
    code = re.sub(r"(?m)^(?: {4})+", lambda margin: step * (len(margin[0]) // 4), code)

    for found in at_run_time:
        if found not in guarded:
            module = applied(module, import_edits(module.root, found, before=_limit(module, wanted.values())))
    return applied(module, [_insertion(module, code, _limit(module, wanted.values()))])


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


def _import_name(module: Module, found: Import) -> str:
    def is_free(name: str) -> bool:
        if nodes := module.global_variable(name).definitions:
            return all_import(nodes, found.called(name))
        # A star import can bind any plain name, and a name that nothing binds may come from a notebook's `%run`.
        is_unbound = is_mentioned(module, name) and not bindings(module, name)
        return not is_unbound and not (name == found.bound and module.stars)

    return free_name(found.bound, is_free)


def _fitted(code: str, host: Module, names: Mapping[str, str], type_only: set[str]) -> str:
    """A definition with the host's names and quotes, and with strings for annotations that the host cannot evaluate."""
    module, quote = with_text(host, code), usual_quote(host)
    edits = [edit for name, local in names.items() if local != name for edit in _renamings(module, name, local)]
    is_deferred = DEFERRED_ANNOTATIONS in top_imports(host)
    for node in module.nodes:
        is_local = node.parent.kind == "Assign" and node.parent.parent is not module.root
        if node.has_role("annotation", "returns") and not is_local and not is_deferred:
            if any(part.text == "BitOr" or part.dotted in type_only for part in node.walk()):
                edits.append(wrap(node, [Verbatim(quote)], [Verbatim(quote)]))
        elif node.is_a("SimpleString", "FormattedString") and "'" not in node.code and '"""' not in node.code:
            opening = code.index('"', node.start)
            parts = (Verbatim(quote), Span(opening + 1, node.end - 1), Verbatim(quote))
            edits.append(Splice(node, opening, node.end, parts))
    return render(module, edits, {}, set())


def _renamings(module: Module, name: str, local: str) -> Iterator[Splice]:
    word = re.compile(rf"\b{name}\b")
    for node in {*uses(module, name), *module.global_variable(name).definitions}:
        places = list(word.finditer(module.source.text, node.start, node.end))
        for found in places[:1] if node.is_statement else places:
            yield Splice(node, *found.span(), (local,))


def _limit(module: Module, names: Collection[str]) -> int:
    """The adapters must stand before their first use, and before any call that a later run may migrate."""
    spans = generated_spans(module.source.text)
    if spans and spans[0][0]:
        return spans[0][0]
    return first_statement(module.root, [*chat_calls(module), *(use for name in names for use in uses(module, name))])


def _insertion(module: Module, code: str, limit: int) -> Splice:
    root, text, newline = module.root, module.source.text, module.source.newline
    if spans := generated_spans(text):
        start, end = spans[-1]
        if EDITION not in text[start:end]:
            code = f"# The rest was added by a later {EDITION}\n{code}"
        if text.endswith(INLINE_END, 0, end):
            return insert_lines(root, line_start(text, end), f"{code}\n\n\n")
        return insert_lines(root, end, f"\n\n{code}\n")
    block = f"{_marked(INLINE_START)}\n{code}\n\n\n{INLINE_END}\n"
    earlier = [node for node in module.root.children if node.lo < limit]
    if not (preamble := [node for node in earlier if _is_preamble(node) and below(node) <= limit]):
        return insert_lines(root, above(module.root.children[len(earlier)]), block + "\n\n")
    offset = below(preamble[-1])
    gap = "\n" if text.startswith(newline, offset) else "\n\n"
    is_last = offset == len(text) or text.startswith((newline * 2, "# <notebook cell"), offset)
    lead = "\n\n" if _is_block(code) else "\n"
    return insert_lines(root, offset, f"{lead}{block}{'' if is_last else gap}")


def _is_preamble(statement: Node) -> bool:
    is_first = statement.parent.children[0] is statement
    holds_imports = statement.is_a("If", "Try") and is_import(statement["body"])
    return is_import(statement) or holds_imports or (is_first and is_docstring(statement))
