"""Ways to build edits."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile

from migrator.edit.lines import (
    comments_within,
    indent_step,
    indentation,
    is_multiline,
    line_end,
    line_start,
    owns_lines,
    starts_line,
)
from migrator.edit.model import Adapter, Addition, AtLineEnd, Imported, Layer, Part, Span, Splice, Verbatim
from migrator.syntax.kinds import Kind
from migrator.syntax.tree import Node

_TIGHTER_THAN_OR: tuple[Kind, ...] = (
    "Attribute",
    "Await",
    "BinaryOperation",
    "Comparison",
    "ComparisonTarget",
    "UnaryOperation",
)


def replace(node: Node, *parts: Part) -> Splice:
    return Splice(node, node.start, node.end, parts)


def inner(node: Node) -> Part:
    """The node as an argument: without parentheses, unless it needs them."""
    return node if node.is_a("Tuple", "NamedExpr", "Yield", "GeneratorExp") else Span(node.start, node.end)


def wrap(node: Node, before: list[Part], after: list[Part], layer: Layer = Layer.CONVERT, order: int = 0) -> Splice:
    """Put text around whatever the node becomes."""
    start, end = (node.lo, node.hi) if inner(node) is node else (node.start, node.end)
    return Splice(node, start, end, (*before, Span(start, end), *after), layer, order)


def builtin(name: str) -> Imported:
    """A builtin, which one of the user's names may hide."""
    return Imported("builtins", name)


def call(adapter: str, argument: Node, *options: str) -> list[Part]:
    return [Adapter(adapter), "(", inner(argument), *(f", {option}" for option in options), ")"]


def pass_through(adapter: str, node: Node, *options: str | list[Part]) -> Splice:
    """`adapter(node)`. Around a call of several lines, it gets lines of its own, as a formatter would give it."""
    if node.kind == "Call" and is_multiline(node) and (arguments := node.all("args")):
        outer, deeper = indentation(node), indentation(arguments[0])
        if starts_line(arguments[0]) and deeper.startswith(outer) and deeper != outer:
            parts: list[Part] = [Adapter(adapter), f"(\n{deeper}", Span(node.start, node.end, (outer, deeper))]
            parts += each_after(f",\n{deeper}", options)
            return Splice(node, node.start, node.end, (*parts, "," if options else "", f"\n{outer})"), Layer.CONVERT)
    return wrap(node, [Adapter(adapter), "("], [*each_after(", ", options), ")"])


def each_after(separator: str, options: Iterable[str | list[Part]]) -> list[Part]:
    return [part for option in options for part in (separator, *([option] if isinstance(option, str) else option))]


def loosely(node: Node, *parts: Part) -> Splice:
    """Replace a node with an expression as loose as `a or b`, in parentheses where its place needs them."""
    parent = node.parent
    is_tight = (
        parent.is_a(*_TIGHTER_THAN_OR, "StarredElement", "StarredDictElement")
        or (parent.kind == "BooleanOperation" and parent.text == "And")
        or (parent.is_a("Subscript", "Call") and node.has_role("value", "func"))
    )
    return replace(node, "(", *parts, ")") if is_tight and node.lo == node.start else replace(node, *parts)


def restring(literal: Node, text: str) -> Splice:
    """Give a string literal another value of ours, in the quotes that it has. A keyword is renamed."""
    if literal.kind == "Arg":
        return rename(literal, text)
    quote = literal.code[-1]
    return replace(literal, Verbatim(f"{quote}{text}{quote}"))


def rename(node: Node, name: str) -> Splice:
    """Rename an attribute, a keyword argument, a name, a parameter or a string key."""
    if node.kind == "Attribute":
        return Splice(node, node.end - _name_length(reversed(node.code)), node.end, (name,))
    if node.is_a("Arg", "Name", "Param"):
        return Splice(node, node.start, node.start + _name_length(node.code), (name,))
    return restring(node, name)


def _name_length(characters: Iterable[str]) -> int:
    """As it is written. With a ligature, that is shorter than the name that Python reads."""
    return len(list(takewhile(lambda character: f"_{character}".isidentifier(), characters)))


def add_pair(holder: Node, key: str, *value: Part) -> Addition:
    """Add a keyword to a call, or an item to a dict display."""
    return Addition(holder, (f"{key}=" if holder.kind == "Call" else f'"{key}": ', *value))


def pairs_of(display: Node) -> list[Node]:
    """The items of `{...}`, or of a call that builds a dict."""
    if display.kind == "Call":
        return display.all("args")
    return display.children if display.kind == "Dict" else []


def add_first_pair(display: Node, key: str, value: str) -> Splice:
    first, pair = pairs_of(display)[0], f"{key}={value}" if display.kind == "Call" else f'"{key}": {value}'
    return wrap(first, [pair, f",\n{indentation(first)}" if starts_line(first) else ", "], [])


def _lines_of(*statements: Node) -> Span:
    text = statements[0].module.source.text
    return Span(line_start(text, statements[0].lo), line_end(text, statements[-1].hi).end())


def _new_lines(margin: str, parts: tuple[Part, ...]) -> list[Part]:
    return [margin, *(part.replace("\n", "\n" + margin) if isinstance(part, str) else part for part in parts), "\n"]


def insert_before(statement: Node, *parts: Part, layer: Layer = Layer.LINES_ABOVE, order: int = 0) -> Splice:
    """Add lines above a statement that starts its line, at its indentation."""
    lines = _lines_of(statement)
    return Splice(statement, lines.start, lines.end, (*_new_lines(indentation(statement), parts), lines), layer, order)


def insert_after(statement: Node, *parts: Part, order: int = 0) -> Splice:
    lines = _lines_of(statement)
    ending = "" if statement.module.source.text[lines.end - 1] in "\r\n" else "\n"
    added = _new_lines(indentation(statement), parts)
    return Splice(statement, lines.start, lines.end, (lines, ending, *added), Layer.LINES_BELOW, order)


def insert_lines(anchor: Node, offset: int, lines: str) -> Splice:
    """Add whole lines just as they are. A last line without a line end stays without."""
    source = anchor.module.source
    if offset and source.text[offset - 1] not in "\r\n":
        lines = "\n" + lines.removesuffix("\n")
    return Splice(anchor, offset, offset, (Verbatim(lines.replace("\n", source.newline)),))


def guard(statements: list[Node], *test: Part) -> Splice | None:
    return nest(statements, "if ", *test)


def nest(statements: list[Node], *header: Part) -> Splice | None:
    """Put statements under an `if` or a `with`. None if they share a line with other code."""
    if not all(map(owns_lines, statements)):
        return None
    lines, margin = _lines_of(*statements), indentation(statements[0])
    moved = Span(lines.start, lines.end, (margin, margin + indent_step(statements[0].module)))
    return Splice(statements[0], lines.start, lines.end, (margin, *header, ":\n", moved), layer=Layer.NEST)


def unwrap(statement: Node, block: list[Node]) -> Splice | None:
    """Replace a compound statement with one of its blocks. None if they share a line with other code."""
    if not (owns_lines(statement) and starts_line(block[0])) or statement.mark == "elif":
        return None
    text = statement.module.source.text
    whole, kept = _lines_of(statement), _lines_of(*block)
    start = kept.start
    while text[(above := line_start(text, len(text[:start].rstrip("\r\n")))) : start].lstrip().startswith("#"):
        start = above  # the comments above the block stay with it
    moved = Span(start, kept.end, (indentation(block[0]), indentation(statement)))
    return Splice(statement, whole.start, whole.end, (moved,))


def splice_in(item: Node, display: Node) -> Splice:
    """Replace an item of a dict with the items of a display inside it."""
    text, first, last = item.module.source.text, pairs_of(display)[0], pairs_of(display)[-1]
    if not is_multiline(display):
        between = f",\n{indentation(item)}" if starts_line(item) and starts_line(item.siblings[0]) else ", "
        return replace(item, *[part for child in pairs_of(display) for part in (between, child)][1:])
    reindent = (indentation(first), indentation(item)) if starts_line(first) else None
    above = comments_within(item.module, display.start, first.lo) if starts_line(item) else []
    beside = comments_within(item.module, last.hi, min(display.end, line_end(text, last.hi).start()))
    ends_line = text[item.hi : line_end(text, item.hi).start()].strip() in ("", ",")
    return replace(
        item,
        *(part for comment in above for part in (Span(*comment), f"\n{indentation(item)}")),
        Span(first.lo, last.hi, reindent),
        *(AtLineEnd(Span(*comment)) for comment in beside if ends_line),
    )
