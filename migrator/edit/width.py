"""Breaks the lines that a rewrite made too long, one argument or item a line, as formatters do."""

from __future__ import annotations

import re
from pathlib import Path

from migrator.edit.build import wrap
from migrator.edit.lines import indent_step, indentation, line_end, line_start, starts_line
from migrator.edit.model import Part, Span, Splice
from migrator.edit.render import applied
from migrator.project.files import Project
from migrator.syntax.kinds import Kind
from migrator.syntax.module import Module
from migrator.syntax.tree import Node

_USUAL_LIMITS = (88, 100, 120)
_CONFIGURED = re.compile(rb"(?m)^\s*(?:max[-_])?line[-_]length\s*=\s*(\d+)")
_MOST_PASSES = 3
_STRINGS: tuple[Kind, ...] = ("SimpleString", "FormattedString", "TemplatedString")


def line_limit(project: Project, path: Path, text: str) -> int | None:
    """The project's own limit, else the usual one that the file keeps to. None if its author keeps to none."""
    around = (file for file in project.manifests if file.name in ("pyproject.toml", "setup.cfg"))
    for file in sorted((file for file in around if path.is_relative_to(file.parent)), reverse=True):
        if (pyproject := project.pyproject(file)) and pyproject.line_length:
            return pyproject.line_length
        if file.name == "setup.cfg" and (found := _CONFIGURED.search(project.read(file))):
            return int(found[1])
    widths = sorted(len(line) for line in text.splitlines() if line.strip())
    typical = widths[-1 - len(widths) // 50]  # a few long strings or links do not count
    return next((limit for limit in _USUAL_LIMITS if typical <= limit), None)


def refit(original: Module, module: Module, limit: int) -> Module:
    was_long = {_opening(line) for line in original.source.text.splitlines() if len(line) > limit}
    step = indent_step(original)
    for _ in range(_MOST_PASSES):
        lines = re.finditer(rf"(?m)^[^\r\n]{{{limit + 1},}}", module.source.text)
        long = [line.span() for line in lines if _opening(line[0]) not in was_long]
        edits = (_broken(module, *span, limit, step) or _lowered(module, *span, limit, step) for span in long)
        module = applied(module, filter(None, edits))
    return module


def _opening(line: str) -> str:
    """Enough of a line to know it again after an edit. One that was too long before is left as its author had it."""
    return line[: len(line) - len(line.lstrip()) + 12]


def _broken(module: Module, start: int, end: int, limit: int, step: str) -> Splice | None:
    """A replacement for the inside of the widest brackets whose contents are all on one line."""
    text, found, waiting = module.source.text, [], [module.root]
    for node in waiting:
        items = _items(node)
        if items and start <= items[0].lo and items[-1].hi <= end:
            found.append((node, items))
        elif node.kind not in _STRINGS:
            waiting += [child for child in node.children if child.lo < end and start < child.hi]
    if not found:
        return None
    node, items = max(found, key=lambda pair: pair[1][-1].hi - pair[1][0].lo)
    opening = len(text[: items[0].lo].rstrip())
    if text[opening - 1] not in "([{" or not re.fullmatch(r"[\s,]*", text[items[-1].hi : node.end - 1]):
        return None  # a comment is in the way
    margin = re.split(r"\S", text[line_start(text, opening - 1) : line_end(text, opening).start()])[0]
    inner, whole = margin + step, Span(items[0].lo, items[-1].hi)
    fits = len(inner) + whole.end - whole.start <= limit
    if (fits and node.is_a("Call", "ListComp")) or (node.kind == "Call" and len(items) == 1):
        parts: list[Part] = [f"\n{inner}", whole]
    else:
        parts = [part for item in items for part in (f"\n{inner}", item, "" if node.kind == "ListComp" else ",")]
    return Splice(node, opening, node.end - 1, (*parts, f"\n{margin}"))


def _lowered(module: Module, start: int, end: int, limit: int, step: str) -> Splice | None:
    """A key's string in parentheses on a line of its own, if it then fits."""
    for pair in (node for node in module.nodes if node.is_a("DictElement", "Arg") and start <= node.lo < end):
        value, margin = pair["value"], indentation(pair)
        fits = len(margin + step) + value.hi - value.lo <= limit
        if value.kind in _STRINGS and value.hi <= end and starts_line(pair) and fits:
            return wrap(value, [f"(\n{margin}{step}"], [f"\n{margin})"])
    return None


def _items(node: Node) -> list[Node]:
    if node.kind == "Call":
        arguments = node.all("args")
        return [] if any(argument["value"].kind == "GeneratorExp" for argument in arguments) else arguments
    return node.children if node.is_a("Dict", "List", "ListComp") else []
