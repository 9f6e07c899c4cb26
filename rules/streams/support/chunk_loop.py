"""Rewrites a loop over chunks as a loop over events.

Chat also sends chunks with no text, and Responses sends many other events. So a statement may move only if it
runs for one kind of piece, or does nothing on a chunk that lacks the piece.
"""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple

from migrator.rule import Trait
from migrator.rule.edit import (
    Adapter,
    Edit,
    Layer,
    Part,
    Removal,
    Splice,
    guard,
    insert_before,
    legacy,
    owns_lines,
    replace,
    unwrap,
)
from migrator.rule.spec import LAST_EVENTS, REFUSAL_EVENT, TEXT_EVENT
from migrator.rule.syntax import (
    Kind,
    Node,
    assigned_name,
    comparison_of,
    frame_of,
    is_negation,
    is_target,
    none_test,
    terms,
    variable_of,
)
from migrator.rule.trace import Tracer, may_be_caught

from .chunks import ChunkReads, Piece
from .empty_text import ignores_empty, is_joined

_EVENTS = {Piece.TEXT: TEXT_EVENT, Piece.REFUSAL: REFUSAL_EVENT}
_FALSE_NAMES = ("completion", "delta", "event", "token")
_JUMPS: tuple[Kind, ...] = ("Break", "Continue", "Return", "Raise")


class IntricateError(Exception):
    """The loop has to keep its chunks."""


def require(condition: object) -> None:
    if not condition:
        raise IntricateError


class Asked(NamedTuple):
    """The piece that a test asks for, and whether an empty one passes. A guard asks for no piece."""

    piece: Piece | None = None
    may_be_empty: bool = False


def renamed_target(loop: Node, word: str) -> str:
    """The loop's variable, with this word in place of one that is now false, if such a name is free."""
    target, frame = loop["target"], frame_of(loop)
    old, new = target.text, _reworded(target.text, word)
    is_shared = frame.kind == "Module" and bool(loop.module.stars)
    is_nested = any(node.kind == "For" and _reworded(node["target"].text, word) == new for node in loop.ancestors())
    if target.kind != "Name" or not frame.contains(variable_of(target).scope) or is_shared or is_nested:
        return old
    for name in (new, f"stream_{new}"):
        if name == old or not any(frame.contains(node) for node in loop.module.names[name]):
            return name
    return old


def _reworded(name: str, word: str) -> str:
    return word if name in _FALSE_NAMES else name.replace("chunk", word)


class EventLoop:
    def __init__(self, tracer: Tracer, reads: ChunkReads, traits: Trait, *, is_type_checked: bool) -> None:
        self.tracer, self.is_type_checked = tracer, is_type_checked
        self.reads, self.loop, self.traits = reads, reads.loop, traits
        self.event = renamed_target(reads.loop, "event")
        self.edits: list[Edit] = []
        self.settled: set[Node] = set()
        self.has_choice = False  # whether the code here is skipped for the chunk that has only usage

    def rewrite(self) -> list[Edit]:
        require(self.reads.is_understood)
        if self.loop.kind == "For":
            self.block(self.loop.all("body"))
            self.check_the_end()
        else:
            self.comprehension()
        reads, target = self.reads, self.loop["target"]
        if self.event != target.text:
            self.edits.append(replace(target, self.event))
        require(self.settled >= {*reads.guards, *reads.leaves, *reads.aliases, *reads.choice_loops})
        return self.edits

    def check_the_end(self) -> None:
        """The finish reason and the usage came in two chunks, and now come in one event."""
        pieces = [piece for _, piece in sorted(self.reads.leaves.items(), key=lambda item: item[0].start)]
        if Piece.USAGE in pieces and Piece.FINISH in pieces:
            branches = {leaf.enclosing("If") for leaf, piece in self.reads.leaves.items() if piece not in _EVENTS}
            statements = [node for branch in branches if branch for node in branch.walk() if node.is_statement]
            require(not any(node.kind in _JUMPS or node.mark == "elif" for node in statements))
            is_in_order = pieces.index(Piece.FINISH) < pieces.index(Piece.USAGE)
            require(is_in_order or all(node.kind != "Expr" for node in statements))
            require(is_in_order or _are_independent([branch for branch in branches if branch]))

    def move(self, lines: Edit | None) -> None:
        """Lines that share theirs with other code cannot be moved."""
        if lines is None:
            raise IntricateError
        self.edits.append(lines)

    def drop(self, alias: Node) -> None:
        require(owns_lines(alias))
        self.edits.append(Removal(alias))
        self.settled.add(alias)

    def is_kind(self, piece: Piece, *, negated: bool = False) -> str:
        if piece in _EVENTS:
            return f'{self.event}.type {"!=" if negated else "=="} "{_EVENTS[piece]}"'
        names = [f'"{name}"' for name in LAST_EVENTS]
        if self.is_type_checked:  # not every checker narrows an event by `in`
            return " or ".join(f"{self.event}.type == {name}" for name in names)
        return f"{self.event}.type in ({', '.join(names)})"

    def value(self, piece: Piece) -> list[Part]:
        if piece is Piece.FINISH:
            options = "".join(f", {option}" for option in legacy(self.traits))
            return [Adapter("get_finish_reason"), f"({self.event}.response{options})"]
        return [f"{self.event}.response.usage" if piece is Piece.USAGE else f"{self.event}.delta"]

    def block(self, statements: list[Node]) -> None:
        for piece, run in groupby(statements, self.unguarded):
            if piece is not None:
                group = list(run)
                self.move(guard(group, self.is_kind(piece)))
                self.under(piece, group, may_be_empty=False)
                for statement in group if piece not in _EVENTS else ():
                    self.start_as_none(statement["target"])
                continue
            for statement in run:
                if statement in self.reads.aliases:
                    self.drop(statement)
                elif asked := self.skip(statement):
                    if asked.piece:
                        rest = statements[statements.index(statement) + 1 :]
                        self.under(asked.piece, rest, may_be_empty=asked.may_be_empty)
                        return
                elif statement in self.reads.choice_loops:
                    self.choice_loop(statement)
                elif statement.kind != "Pass":
                    self.branch(statement)

    def unguarded(self, statement: Node) -> Piece | None:
        """The piece, if a statement with no test around it matters only on chunks that have the piece."""
        leaves = self.reads.within(statement)
        if len(leaves) != 1 or statement in self.reads.aliases:
            return None
        piece, name = self.reads.leaves[leaves[0]], assigned_name(leaves[0])
        if piece in _EVENTS:
            return (
                piece if leaves[0] in self.reads.padded and ignores_empty(self.tracer, statement, leaves[0]) else None
            )
        is_last_chunk = piece is Piece.USAGE or Piece.USAGE not in self.reads.leaves.values()
        return piece if is_last_chunk and name and name.parent is statement and self.is_kept_for_later(name) else None

    def is_kept_for_later(self, name: Node) -> bool:
        """On the chunks before the last it was set to None, so that is also what it must start as."""
        variable = variable_of(name)
        starts = (node.parent.get("value") for node in variable.definitions if node is not name)
        is_read_in_loop = any(map(self.loop.contains, variable.reads))
        return not is_read_in_loop and all(start and start.constant is None for start in starts)

    def start_as_none(self, name: Node) -> None:
        """Chat's first chunk set the name, so a stream that ends early must not leave it unset, or as it last was."""
        frame, variable = frame_of(self.loop), variable_of(name)
        around = [node for node in self.loop.ancestors() if frame.contains(node) and node is not frame]
        repeats = next((node for node in around if node.is_a("For", "While")), None)
        for start in (node.parent for node in variable.definitions if node is not name and node.kind == "Name"):
            is_on_the_way = any(start in node.siblings and start.start < node.start for node in (self.loop, *around))
            if is_on_the_way and (repeats is None or repeats.contains(start)):
                return
        # A refused request left the old value, which only code after a handler can see.
        is_first = repeats is None and variable.scope is frame
        require(is_first or not may_be_caught(self.tracer, self.loop["iter"], ("OpenAIError", "APIError")))
        require(owns_lines(self.loop))
        self.edits.append(insert_before(self.loop, f"{name.text} = None", order=len(self.edits)))

    def meaning(self, term: Node, wanted: bool) -> Asked | None:
        """What it takes for a term to have the truth that is wanted. None if the term is about something else."""
        while is_negation(term):
            term, wanted = term["expression"], not wanted
        if self.reads.guards.get(term) is wanted:
            self.settled.add(term)
            return Asked()
        for leaf in self.reads.within(term):
            is_padded = leaf in self.reads.padded
            if (leaf is term and wanted) or (is_padded and _is_filled_if(term, leaf, wanted)):
                self.settled.add(leaf)
                return Asked(self.reads.leaves[leaf])
            if none_test(leaf) == (term, not wanted) and not is_padded:
                self.settled.add(leaf)
                return Asked(self.reads.leaves[leaf], may_be_empty=self.reads.leaves[leaf] is Piece.TEXT)
        return None

    def skip(self, statement: Node) -> Asked | None:
        """Handle `if ...: continue`, and say which piece the rest of the block can count on."""
        if statement.kind != "If" or [node.kind for node in statement.children[1:]] != ["Continue"]:
            return None
        found = [self.meaning(term, wanted=False) for term in terms(statement["test"], "Or")]
        require(all(found) and owns_lines(statement))
        asked = [one for one in found if one and one.piece]
        self.has_choice |= len(asked) < len(found)
        if not asked:
            self.edits.append(Removal(statement))
            return Asked()
        piece = asked[0].piece
        require(piece in _EVENTS and all(one.piece is piece for one in asked))
        self.edits.append(replace(statement["test"], self.is_kind(piece or Piece.TEXT, negated=True)))
        return Asked(piece, all(one.may_be_empty for one in asked))

    def condition(self, tests: list[Node]) -> tuple[Piece | None, bool, list[Part]]:
        """The piece that a conjunction asks for, whether an empty one passes, and the new test."""
        piece, may_be_empty, others = None, True, []
        for term in (term for test in tests for term in terms(test, "And")):
            found = self.meaning(term, wanted=True)
            if found is None:
                others.append(term)
                found = self.compares_finish(term)
                require(found or (piece and not any(node.kind == "NamedExpr" for node in term.walk())))
            if found and found.piece:
                require(piece in (None, found.piece))
                piece, may_be_empty = found.piece, may_be_empty and found.may_be_empty
            elif found:
                self.has_choice = True
        if piece is None:
            return None, False, []
        require(piece is not Piece.USAGE or not self.has_choice)
        parts: list[Part] = [self.is_kind(piece), *([" and ", *self.value(piece)] if piece is Piece.USAGE else [])]
        if others and piece is Piece.FINISH and (reason := self.compared_with_stop(others[0])):
            self.settled.add(reason)
            parts, others = [f'{self.event}.type == "response.completed"'], others[1:]
        for term in others:
            self.substitute(piece, term, keeps_names=False)
            parts += [" and ", term]
        if self.is_type_checked and piece not in _EVENTS and len(parts) > 1:
            parts[0] = f"({parts[0]})"
        return piece, may_be_empty, parts

    def compares_finish(self, term: Node) -> Asked | None:
        for leaf in self.reads.within(term):
            compared = comparison_of(leaf)
            if self.reads.leaves[leaf] is Piece.FINISH and compared and compared.node is term:
                values = compared.other.children if compared.operator == "In" else [compared.other]
                if compared.operator in ("Equal", "In") and values and all(value.string for value in values):
                    return Asked(Piece.FINISH)
        return None

    def compared_with_stop(self, term: Node) -> Node | None:
        """The read in `finish_reason == "stop"`. Without tools, every reply that is completed ends so."""
        for leaf in self.reads.within(term):
            compared = comparison_of(leaf)
            if compared and compared.node is term and (compared.operator, compared.other.string) == ("Equal", "stop"):
                return None if Trait.TOOLS in self.traits else leaf
        return None

    def choice_loop(self, loop: Node) -> None:
        """`for choice in chunk.choices` runs once, or not at all for the chunk that has only usage."""
        jumps = {node.kind for node in loop.walk()} & {"Break", "Continue"}
        require(not loop.get("orelse") and (not jumps or (jumps == {"Continue"} and loop is loop.siblings[-1])))
        self.move(unwrap(loop, loop.all("body")))
        self.settled.add(loop)
        had_choice, self.has_choice = self.has_choice, True
        self.block(loop.all("body"))
        self.has_choice = had_choice

    def branch(self, statement: Node) -> None:
        require(statement.kind == "If")
        had_choice = self.has_choice
        piece, may_be_empty, test = self.condition([statement["test"]])
        body, otherwise = statement.all("body"), statement.all("orelse")
        if piece is None:
            skips = any(node.kind == "Continue" for node in statement.walk())
            require(not otherwise and (not skips or statement is statement.siblings[-1]))
            self.move(unwrap(statement, body))
            self.block(body)
        else:
            self.edits.append(replace(statement["test"], *test))
            self.under(piece, body, may_be_empty=may_be_empty)
        self.has_choice = had_choice
        if otherwise and otherwise[0].mark == "elif":
            self.branch(otherwise[0])
        else:
            require(all(node.kind == "Pass" for node in otherwise))

    def under(self, piece: Piece, statements: list[Node], *, may_be_empty: bool) -> None:
        """Rewrite statements that now run only on the events of one piece."""
        require(piece is not Piece.USAGE or not self.has_choice)
        for statement in statements:
            require(
                not may_be_empty
                or any(ignores_empty(self.tracer, statement, leaf) for leaf in self.reads.within(statement))
            )
        names = [name for statement in statements for name in self.substitute(piece, statement, keeps_names=True)]
        for order, name in enumerate(dict.fromkeys(names)):
            require(owns_lines(statements[0]))
            self.edits.append(insert_before(statements[0], f"{name} = ", *self.value(piece), order=0 if order else 1))

    def substitute(self, piece: Piece, code: Node, *, keeps_names: bool) -> list[str]:
        """Rewrite the reads in some code, and give the names among them, which must be defined there."""
        names = []
        for leaf in self.reads.within(code):
            require(self.reads.leaves[leaf] is piece and leaf.kind != "NamedExpr")
            self.settled.add(leaf)
            if keeps_names and leaf in self.reads.names:
                names.append(leaf.text)
            else:
                self.edits.append(replace(leaf, *self.value(piece)))
        for alias in (alias for alias in self.reads.aliases if code.contains(alias)):
            self.drop(alias)
        return names

    def comprehension(self) -> None:
        whole, tests = self.loop.parent, self.loop.all("ifs")
        require(whole.is_a("GeneratorExp", "ListComp") and not self.loop.get("for_in"))
        piece, may_be_empty, test = self.condition(tests)
        if piece is None or may_be_empty:
            is_text = self.reads.leaves.get(whole["elt"]) is Piece.TEXT
            require(is_joined(whole) and is_text and (piece or whole["elt"] in self.reads.padded))
        self.substitute(piece or Piece.TEXT, whole["elt"], keeps_names=False)
        parts = (self.loop["iter"], " if ", *(test or [self.is_kind(Piece.TEXT)]))
        self.edits.append(Splice(self.loop, self.loop["iter"].lo, self.loop.end, parts, layer=Layer.LOOP))


def _are_independent(branches: list[Node]) -> bool:
    """Whether none of them sets or fills anything that another one mentions."""
    for branch in branches:
        targets = (node for node in branch.walk() if node.is_a("Name", "Attribute", "Subscript") and is_target(node))
        changed = [node["value"] if node.kind == "Subscript" else node for node in targets]
        others = (node for other in branches if other is not branch for node in other.walk())
        if any(node.is_same_as(one) for node in others for one in changed):
            return False
    return True


def _is_filled_if(term: Node, text: Node, truth: bool) -> bool:
    """Whether a term compares the text with `""`, and has this truth when they differ."""
    compared = comparison_of(text)
    if compared is None or compared.node is not term or compared.other.string != "":
        return False
    return compared.operator == ("NotEqual" if truth else "Equal")
