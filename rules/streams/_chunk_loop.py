"""Rewrites a loop over chunks as a loop over events.

Chat also sends chunks with no text, and Responses sends many other events. So a statement may move only if it
runs for one kind of piece, or does nothing on a chunk that lacks the piece.
"""

from __future__ import annotations

from itertools import groupby

from migrator.api.chunks import ChunkReads, Piece
from migrator.edit.build import guard, insert_before, replace, unwrap
from migrator.edit.lines import owns_lines
from migrator.edit.model import Adapter, Edit, Part, Removal, Splice
from migrator.index.contexts import assigned_name, comparison_of, is_negation, none_test, terms
from migrator.index.module import variable_of
from migrator.index.tree import Node

from ._empty_text import ignores_empty, is_joined

_EVENTS = {Piece.TEXT: '"response.output_text.delta"', Piece.REFUSAL: '"response.refusal.delta"'}
_LAST_EVENTS = '("response.completed", "response.incomplete")'


class IntricateError(Exception):
    """The loop has to keep its chunks."""


def require(condition: object) -> None:
    if not condition:
        raise IntricateError


class EventLoop:
    def __init__(self, reads: ChunkReads, finish_options: list[str]) -> None:
        self.reads, self.loop, self.finish_options = reads, reads.loop, finish_options
        self.event = reads.loop["target"].text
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
        require(
            self.settled
            >= self.reads.guards.keys() | self.reads.leaves.keys() | {*self.reads.aliases, *self.reads.choice_loops}
        )
        return self.edits

    def check_the_end(self) -> None:
        """The finish reason and the usage came in two chunks, and now come in one event."""
        pieces = [piece for _, piece in sorted(self.reads.leaves.items(), key=lambda item: item[0].start)]
        if Piece.USAGE in pieces and Piece.FINISH in pieces:
            branches = {leaf.enclosing("If") for leaf, piece in self.reads.leaves.items() if piece not in _EVENTS}
            statements = [node for branch in branches if branch for node in branch.walk() if node.is_statement]
            require(
                not any(
                    node.kind in ("Break", "Continue", "Return", "Raise") or node.mark == "elif" for node in statements
                )
            )
            require(
                pieces.index(Piece.FINISH) < pieces.index(Piece.USAGE)
                or all(node.kind != "Expr" for node in statements)
            )

    def is_kind(self, piece: Piece, *, negated: bool = False) -> str:
        if piece in _EVENTS:
            return f"{self.event}.type {'!=' if negated else '=='} {_EVENTS[piece]}"
        return f"{self.event}.type {'not in' if negated else 'in'} {_LAST_EVENTS}"

    def value(self, piece: Piece) -> list[Part]:
        if piece is Piece.FINISH:
            options = "".join(f", {option}" for option in self.finish_options)
            return [Adapter("get_finish_reason"), f"({self.event}.response{options})"]
        return [f"{self.event}.response.usage" if piece is Piece.USAGE else f"{self.event}.delta"]

    def block(self, statements: list[Node]) -> None:
        position = 0
        for piece, run in groupby(statements, self.unguarded):
            for statement in run if piece is None else ():
                position += 1
                if statement in self.reads.aliases:
                    require(owns_lines(statement))
                    self.edits.append(Removal(statement))
                    self.settled.add(statement)
                elif (rest := self.skip(statement)) is not None:
                    if rest[0]:
                        return self.under(rest[0], statements[position:], may_be_empty=rest[1])
                elif statement in self.reads.choice_loops:
                    self.choice_loop(statement)
                elif statement.kind != "Pass":
                    self.branch(statement)
            if piece is not None:
                group = list(run)
                position += len(group)
                moved = guard(group, self.is_kind(piece))
                require(moved)
                self.edits += filter(None, [moved])
                self.under(piece, group, may_be_empty=False)
        return None

    def unguarded(self, statement: Node) -> Piece | None:
        """The piece, if a statement with no test around it matters only on chunks that have the piece."""
        leaves = self.reads.within(statement)
        if len(leaves) != 1 or statement in self.reads.aliases:
            return None
        piece, name = self.reads.leaves[leaves[0]], assigned_name(leaves[0])
        if piece in _EVENTS:
            return piece if leaves[0] in self.reads.padded and ignores_empty(statement, leaves[0]) else None
        is_kept_for_later = (
            name and name.parent is statement and not any(map(self.loop.contains, variable_of(name).reads))
        )
        # On the chunks before the last it was set to None, so that is what it must start as.
        starts = (
            [node.parent.get("value") for node in variable_of(name).definitions if node is not name] if name else []
        )
        is_kept_for_later = is_kept_for_later and all(start and start.constant is None for start in starts)
        return piece if is_kept_for_later and Piece.USAGE not in {*self.reads.leaves.values()} - {piece} else None

    def meaning(self, term: Node, wanted: bool) -> tuple[Piece | None, bool] | None:
        """The piece that a term asks for, and whether an empty one passes. A guard asks for no piece."""
        while is_negation(term):
            term, wanted = term["expression"], not wanted
        if self.reads.guards.get(term) is wanted:
            self.settled.add(term)
            return None, False
        for leaf in self.reads.within(term):
            compared, test = comparison_of(leaf), none_test(leaf)
            is_filled = compared and compared.node is term and compared.other.string == ""
            if (leaf is term and wanted) or (
                is_filled
                and compared
                and compared.operator == ("NotEqual" if wanted else "Equal")
                and leaf in self.reads.padded
            ):
                self.settled.add(leaf)
                return self.reads.leaves[leaf], False
            if test == (term, not wanted) and leaf not in self.reads.padded:
                self.settled.add(leaf)
                return self.reads.leaves[leaf], self.reads.leaves[leaf] is Piece.TEXT
        return None

    def skip(self, statement: Node) -> tuple[Piece | None, bool] | None:
        """Handle `if ...: continue`, and say which piece the rest of the block can count on."""
        if statement.kind != "If" or [node.kind for node in statement.children[1:]] != ["Continue"]:
            return None
        found = [self.meaning(term, wanted=False) for term in terms(statement["test"], "Or")]
        require(all(found) and owns_lines(statement))
        asked = [one for one in found if one and one[0]]
        self.has_choice |= len(asked) < len(found)
        if not asked:
            self.edits.append(Removal(statement))
            return None, False
        piece = asked[0][0]
        require(piece in _EVENTS and all(one[0] is piece for one in asked))
        self.edits.append(replace(statement["test"], self.is_kind(piece or Piece.TEXT, negated=True)))
        return piece, all(one[1] for one in asked)

    def condition(self, tests: list[Node]) -> tuple[Piece | None, bool, list[Part]]:
        """The piece that a conjunction asks for, whether an empty one passes, and the new test."""
        piece, may_be_empty, others = None, True, []
        for term in (term for test in tests for term in terms(test, "And")):
            found = self.meaning(term, wanted=True)
            if found is None:
                others.append(term)
                found = self.compares_finish(term)
                require(found or (piece and not any(node.kind == "NamedExpr" for node in term.walk())))
            if found and found[0]:
                require(piece in (None, found[0]))
                piece, may_be_empty = found[0], may_be_empty and found[1]
            elif found:
                self.has_choice = True
        if piece is None:
            return None, False, []
        require(piece is not Piece.USAGE or not self.has_choice)
        parts: list[Part] = [self.is_kind(piece), *([" and ", *self.value(piece)] if piece is Piece.USAGE else [])]
        for term in others:
            self.substitute(piece, term, keeps_names=False)
            parts += [" and ", term]
        return piece, may_be_empty, parts

    def compares_finish(self, term: Node) -> tuple[Piece, bool] | None:
        for leaf in self.reads.within(term):
            compared = comparison_of(leaf)
            if self.reads.leaves[leaf] is Piece.FINISH and compared and compared.node is term:
                values = compared.other.children if compared.operator == "In" else [compared.other]
                if compared.operator in ("Equal", "In") and values and all(value.string for value in values):
                    return Piece.FINISH, False
        return None

    def choice_loop(self, loop: Node) -> None:
        """`for choice in chunk.choices` runs once, or not at all for the chunk that has only usage."""
        moved = unwrap(loop, loop.all("body"))
        jumps = {node.kind for node in loop.walk()} & {"Break", "Continue"}
        require(
            moved and not loop.get("orelse") and (not jumps or (jumps == {"Continue"} and loop is loop.siblings[-1]))
        )
        self.edits += filter(None, [moved])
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
            moved = unwrap(statement, body)
            require(moved and not otherwise)
            self.edits += filter(None, [moved])
            self.block(body)
            require(
                not any(node.kind == "Continue" for node in statement.walk()) or statement is statement.siblings[-1]
            )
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
        for statement in statements if may_be_empty else ():
            require(any(ignores_empty(statement, leaf) for leaf in self.reads.within(statement)))
        names = [name for statement in statements for name in self.substitute(piece, statement, keeps_names=True)]
        for order, name in enumerate(dict.fromkeys(names)):
            require(owns_lines(statements[0]))
            self.edits.append(insert_before(statements[0], f"{name} = ", *self.value(piece), layer=3 - min(order, 1)))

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
            require(owns_lines(alias))
            self.edits.append(Removal(alias))
            self.settled.add(alias)
        return names

    def comprehension(self) -> None:
        whole, tests = self.loop.parent, self.loop.all("ifs")
        require(whole.kind in ("GeneratorExp", "ListComp") and not self.loop.get("for_in"))
        piece, may_be_empty, test = self.condition(tests)
        if piece is None or may_be_empty:
            is_text = self.reads.leaves.get(whole["elt"]) is Piece.TEXT
            require(is_joined(whole) and is_text and (piece or whole["elt"] in self.reads.padded))
        self.substitute(piece or Piece.TEXT, whole["elt"], keeps_names=False)
        parts = (self.loop["iter"], " if ", *(test or [self.is_kind(Piece.TEXT)]))
        self.edits.append(Splice(self.loop, self.loop["iter"].lo, self.loop.end, parts, layer=9))
