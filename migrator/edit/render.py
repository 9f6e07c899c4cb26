"""Applies a file's edits to its text."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping

from migrator.edit.build import insert_before
from migrator.edit.lines import line_start, starts_line
from migrator.edit.lists import as_splices
from migrator.edit.model import Adapter, AtLineEnd, Edit, Imported, Layer, Part, Span, Splice, Verbatim
from migrator.syntax.module import Module
from migrator.syntax.parse import recent_flat_tree
from migrator.syntax.source import Source
from migrator.syntax.source.text import LINE_END
from migrator.syntax.tree import Node

# Marks the start of a line inside a string, which must not move sideways. No decoded text holds a lone surrogate.
_IN_STRING = "\ud800"


class ConflictError(Exception):
    """Edits that cannot both apply."""

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.node = node


def render(
    module: Module,
    edits: Iterable[Edit],
    names: Mapping[Adapter | Imported, str],
    used: set[Adapter | Imported],
    *,
    keeps_comments: bool = True,
) -> str:
    """The new text; the names that it holds are added to `used`.

    A comment whose place is gone moves above its statement.
    """
    splices = as_splices(dict.fromkeys(edits))
    while True:
        renderer = _Renderer(module, splices, names)
        text = renderer.span(0, len(module.source.text) + 1)  # a splice may start at the very end
        lost = [span for span in module.comments if span[0] not in renderer.copied_comments]
        rescues = [renderer.rescue(span, len(lost) - order) for order, span in enumerate(lost)]
        if set(rescues) <= set(splices) or not keeps_comments:
            used.update(part for one in renderer.applied for part in one.parts if isinstance(part, Adapter | Imported))
            return re.sub(r"\0(.*?)\0([^\r\n]*)", r"\2  \1", text.replace(_IN_STRING, ""))
        splices = list(dict.fromkeys(splices + rescues))


def applied(module: Module, edits: Iterable[Edit], *, keeps_comments: bool = True) -> Module:
    """The file as a further step of its rewrite finds it."""
    edits = list(edits)
    return with_text(module, render(module, edits, {}, set(), keeps_comments=keeps_comments)) if edits else module


def with_text(module: Module, text: str) -> Module:
    old = module.source
    if text == old.text:
        return module
    source = Source(old.path, old.data, text, old.encoding)
    source.newline, source.is_notebook = old.newline, old.is_notebook
    return Module(source, recent_flat_tree)


def usual_quote(module: Module) -> str:
    ends = [node.text[-3:] for node in module.nodes if node.kind == "SimpleString"]
    quotes = [end[-1] for end in ends if end not in ('"""', "'''")]
    return "'" if quotes.count("'") > quotes.count('"') else '"'


def _breaks_in_strings(module: Module) -> list[int]:
    text = module.source.text
    strings = (node for node in module.nodes if node.is_a("SimpleString", "FormattedString", "TemplatedString"))
    return sorted({found.end() for node in strings for found in LINE_END.finditer(text, node.start, node.end)})


class _Renderer:
    def __init__(self, module: Module, splices: list[Splice], names: Mapping[Adapter | Imported, str]) -> None:
        self.module, self.text, self.names = module, module.source.text, names
        self.splices = sorted(splices, key=lambda splice: (splice.start, -splice.end, -splice.layer, -splice.order))
        self.starts = [splice.start for splice in self.splices]
        self.comment_starts = [start for start, _ in module.comments]
        self.copied_comments: set[int] = set()
        self.breaks_in_strings = _breaks_in_strings(module)
        self.applied: list[Splice] = []
        self.open: list[Splice] = []
        self.quote = usual_quote(module)
        for one, other in zip(self.splices, self.splices[1:], strict=False):
            if (one.start, one.end) == (other.start, other.end) and one.layer is other.layer is Layer.REPLACE:
                raise ConflictError(one.anchor)

    def span(self, start: int, end: int) -> str:
        pieces, cursor = [], start
        for splice in self.splices[bisect_left(self.starts, start) : bisect_left(self.starts, end)]:
            if splice.start < cursor < splice.end:
                raise ConflictError(splice.anchor)
            if splice.start < cursor or splice.end > end or any(splice is other for other in self.open):
                continue
            pieces.append(self.copy(cursor, splice.start))
            self.applied.append(splice)
            self.open.append(splice)
            pieces += [self.part(part, splice.anchor) for part in splice.parts]
            self.open.pop()
            cursor = splice.end
        return "".join([*pieces, self.copy(cursor, end)])

    def copy(self, start: int, end: int) -> str:
        at = self.comment_starts
        self.copied_comments.update(at[bisect_left(at, start) : bisect_left(at, end)])
        breaks = self.breaks_in_strings[
            bisect_right(self.breaks_in_strings, start) : bisect_right(self.breaks_in_strings, end)
        ]
        return _IN_STRING.join(self.text[a:b] for a, b in zip([start, *breaks], [*breaks, end], strict=True))

    def part(self, part: Part, anchor: Node) -> str:
        if isinstance(part, str):
            return part.replace('"', self.quote_at(anchor) if '"' in part else "").replace(
                "\n", self.module.source.newline
            )
        if isinstance(part, AtLineEnd):
            return f"\0{self.part(part.comment, anchor)}\0"  # source code cannot hold a NUL
        if isinstance(part, Verbatim):
            return part.text
        if isinstance(part, Node):
            return self.span(part.lo, part.hi)
        if isinstance(part, Span):
            text = self.span(part.start, part.end)
            if part.reindent:
                old, new = part.reindent
                first = "^|" if line_start(self.text, part.start) == part.start else ""
                return re.sub(rf"(?:{first}(?<=[\r\n])){re.escape(old)}(?=[ \t]*[^\s{_IN_STRING}])", new, text)
            return text
        return self.names[part]

    def quote_at(self, anchor: Node) -> str:
        """Before Python 3.12, code in an f-string cannot use that string's own quote."""
        around = (node.text for node in anchor.ancestors() if node.kind == "FormattedString")
        taken = {opener[-1] for opener in around if opener[-3:] not in ('"""', "'''")}
        for quote in (self.quote, "'", '"'):
            if quote not in taken:
                return quote
        raise ConflictError(anchor)

    def rescue(self, comment: tuple[int, int], order: int) -> Splice:
        start, end = comment
        dropper = [splice for splice in self.applied if splice.start <= start < splice.end][-1]
        above = (dropper.anchor, *dropper.anchor.ancestors())
        statement = next((node for node in above if node.is_statement and starts_line(node)), None)
        if statement is None:
            raise ConflictError(dropper.anchor)
        return insert_before(statement, Span(start, end), layer=Layer.RESCUE, order=order)
