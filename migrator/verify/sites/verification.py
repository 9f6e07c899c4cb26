"""Compares the old and the new form of each migrated call, and of each read of its result."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import openai
from pydantic import BaseModel

from migrator.index.stack import deeply
from migrator.report.terminal import count
from migrator.results import Place

from ..compare import Difference, compare_requests, differences
from ..evidence import Call, Evidence, Line, Verdict
from ..migration import Migration, Side
from ..scenarios import as_shown, replies_for
from ..server import Reply, Request
from ..session import Session, compare_errors, described
from .calls import ApiCall, counterparts
from .placeholders import NotSampled, Unknown
from .program import Program
from .reads import is_none_test, read_pairs
from .sender import Outcome, Sender
from .variables import InStream, NoElement

_METHOD = (
    "Built a sample from each migrated call, sent its old and its new form through the SDK to a loopback server, and"
    " compared the requests and the reads of the result."
)
_MOST_CALLERS = 4
_OBJECT = "an object of the SDK"
_TRY_COMMAND = "`migrate verify -- COMMAND` covers that."

RequestPair = tuple[Call, Request, Request]


def verify_sites(
    migration: Migration, scenarios: tuple[str, ...], progress: Callable[[str, int, int], None]
) -> tuple[Evidence, list[RequestPair]]:
    """Also gives the old and the new request of each sample."""

    def work() -> tuple[Evidence, list[RequestPair]]:
        evidence = Evidence("sites", _METHOD, notes=[*migration.notes], failures=migration.failures)
        with Session() as session:
            verification = _Verification(migration, scenarios, session)
            for done, place in enumerate(migration.calls):
                progress("Sampling calls", done, len(migration.calls))
                evidence.calls.append(verification.of_call(place))
        if not migration.calls:
            evidence.obstacle = migration.why_nothing_moved
        elif all(call.verdict == Verdict.NOT_SAMPLED for call in evidence.calls):
            evidence.obstacle = f"No call could be sampled without running the program. {_TRY_COMMAND}"
        return evidence, verification.requests

    return deeply(work)


class _Verification:
    def __init__(self, migration: Migration, scenarios: tuple[str, ...], session: Session) -> None:
        self.migration, self.scenarios = migration, scenarios
        self.programs: dict[Side, Program] = {side: Program(migration, side) for side in migration.files}
        self.pairs: dict[Place, tuple[ApiCall, ApiCall]] = {}
        for path in {place.path for place in migration.calls}:
            old, new = self.programs["original"].file(path), self.programs["migrated"].file(path)
            found = counterparts(old, new) if old and new else {}
            self.pairs |= {place: found[place] for place in migration.calls if place in found}
        self.old = Sender(self.programs["original"], (old for old, _ in self.pairs.values()), session)
        self.new = Sender(self.programs["migrated"], (new for _, new in self.pairs.values()), session)
        self.requests: list[RequestPair] = []
        self.reads: dict[ApiCall, list[tuple[ast.expr, ast.expr | None]]] = defaultdict(list)
        for old_read, new_read in self._read_pairs():
            self.old.read(old_read, {})
            if self.old.touched:
                self.reads[self.old.touched[-1]].append((old_read, new_read))

    def _read_pairs(self) -> Iterator[tuple[ast.expr, ast.expr | None]]:
        """In the files that changed, and in those that a migration should perhaps have changed."""
        original, migrated = self.programs["original"], self.programs["migrated"]
        changed = (path for path in self.migration.files["original"] if path.suffix in (".py", ".ipynb"))
        for path in sorted({*changed, *original.paths_with(".choices")}) if self.pairs else ():
            old, new = original.file(path), migrated.file(path)
            if old and new:
                arguments = {node for call in old.calls for node in ast.walk(call.node)}
                yield from (pair for pair in read_pairs(old.tree, new.tree) if pair[0] not in arguments)

    def of_call(self, place: Place) -> Call:
        row = Call(self.migration.line_at("original", place))
        if place not in self.pairs:
            return _not_sampled(row, "its old and new form could not be paired in the source")
        old_call, new_call = self.pairs[place]
        parameters = [sender.evaluator.variables.parameters for sender in (self.old, self.new)]
        trouble = None
        has_samples = False
        for variant in range(_MOST_CALLERS):
            if variant >= max(1, parameters[0].most_callers):
                break
            parameters[0].variant = parameters[1].variant = variant
            old, new = self.old.send(old_call, None), self.new.send(new_call, None)
            if old.request is None or old.request.refused or isinstance(new.error, NotSampled):
                trouble = trouble or _why_not(old, new)
            elif self._is_new(row, old.request):
                self._compare_sample(row, old_call, new_call, old.request, new, with_reads=not has_samples)
                has_samples = True
        parameters[0].variant = parameters[1].variant = 0
        return row if has_samples else _not_sampled(row, trouble or "")

    def _is_new(self, row: Call, request: Request) -> bool:
        return all(seen is not row or old.body != request.body for seen, old, _ in self.requests)

    def _compare_sample(
        self, row: Call, old_call: ApiCall, new_call: ApiCall, request: Request, new: Outcome, *, with_reads: bool
    ) -> None:
        replies = replies_for(request, self.scenarios if with_reads else ())
        ordinary = next(iter(replies))
        new_line = self._line("migrated", new_call.node)
        row.ran(ordinary)
        if new.request is None:
            row.differs(ordinary, Difference("raises", None, described(new.error)), new_line=new_line)
            return
        self.requests.append((row, request, new.request))
        if new.request.api == "chat":
            row.remark("The bridge leaves a sample of this call on Chat Completions.")
        for difference in compare_requests(request, new.request, self.migration.drop):
            if difference.field == "model" and self._may_have_deployment(old_call):
                row.remark("The model was not compared, as the client may name an Azure deployment.")
            else:
                row.differs(ordinary, difference, new_line=new_line)
        if not with_reads or new.request.refused:
            return
        compared: set[ast.expr] = set()
        for name, reply in replies.items():
            row.ran(name)
            errors = [self.old.send(old_call, reply).error, self.new.send(new_call, reply).error]
            if reply.error and not new_call.wrappers and self._handles_failure_itself(new_call):
                row.verdicts[name] = Verdict.NOT_SAMPLED
                continue
            for difference in compare_errors(*errors):
                row.differs(name, difference, new_line=new_line)
            for old_read, new_read in self.reads[old_call] if not any(errors) else ():
                found = new_read and self._compare_read(old_read, new_read, old_call, new_call, request, reply)
                compared.update([old_read] if found is not None else [])
                for difference in found or ():
                    row.differs(name, difference, self._line("original", old_read), self._line("migrated", new_read))
        row.reads = len(compared)
        self._remark_on_the_rest(row, [read for read, _ in self.reads[old_call] if read not in compared])

    def _may_have_deployment(self, call: ApiCall) -> bool:
        return call in self.old.unknown_clients and bool(self.programs["original"].paths_with("azure_deployment"))

    def _handles_failure_itself(self, call: ApiCall) -> bool:
        return call.kind == "responses" and any(
            isinstance(node, ast.Constant) and node.value == "response.failed"
            for node in self.programs["migrated"].file_of(call.node).parents
        )

    def _compare_read(
        self,
        old_read: ast.expr,
        new_read: ast.expr,
        old_call: ApiCall,
        new_call: ApiCall,
        request: Request,
        reply: Reply,
    ) -> list[Difference] | None:
        """None if the read says nothing for this reply: it fails by accident, is not reached or needs the program."""
        old = self.old.read(old_read, {old_call: reply})
        if old_call not in self.old.touched or (old.error and not isinstance(old.error, openai.OpenAIError)):
            return None
        new = self.new.read(new_read, {new_call: reply})
        if isinstance(new.error, NotSampled) or isinstance(old.result, Unknown) or isinstance(new.result, Unknown):
            return None
        is_test = self._is_truth_test(old_read)
        found = _read_differences(old_read, old, new, is_test)
        if found and not is_none_test(old_read) and (shown := as_shown(request, reply)):
            found = (
                found if _read_differences(old_read, self.old.read(old_read, {old_call: shown}), new, is_test) else []
            )
        return None if found and not self._is_reached(old_read, old_call, reply) else found

    def _is_reached(self, read: ast.expr, call: ApiCall, reply: Reply) -> bool:
        for test, wanted in self.old.evaluator.variables.conditions(read, None):
            outcome = test and self.old.read(test, {call: reply})
            is_known = outcome and self.old.touched and not outcome.error and not isinstance(outcome.result, Unknown)
            if outcome and is_known and bool(outcome.result) != wanted:
                return False
        return True

    def _is_truth_test(self, node: ast.AST) -> bool:
        parent = self.programs["original"].parents[node]
        if isinstance(parent, ast.BoolOp | ast.NamedExpr):
            return self._is_truth_test(parent)
        is_negated = isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not)
        return is_negated or node is getattr(parent, "test", None) or node in getattr(parent, "ifs", ())

    def _remark_on_the_rest(self, row: Call, reads: list[ast.expr]) -> None:
        """An alias that the migration removed is no loss: the reads through it were compared."""
        parents = self.programs["original"].parents
        outcomes = [(read, self.old.read(read, {})) for read in reads]
        left = [
            read
            for read, it in outcomes
            if not (_plain(it.result) == _OBJECT and isinstance(parents[read], ast.Assign))
        ]
        if any(isinstance(outcome.error, InStream) for _, outcome in outcomes):
            row.remark(f"The reads in the loop over the stream were not sampled. {_TRY_COMMAND}")
        elif left:
            lines = ", ".join(dict.fromkeys(str(self._line("original", read)) for read in left))
            row.remark(f"{count(len(left), 'read')} could not be sampled (`{lines}`). {_TRY_COMMAND}")

    def _line(self, side: Side, node: ast.expr | None) -> Line | None:
        return self.migration.line_at(side, self.programs[side].file_of(node).place(node)) if node else None


def _read_differences(read: ast.expr, old: Outcome, new: Outcome, is_test: bool) -> list[Difference]:
    field = ast.unparse(read)
    if old.error or new.error:
        if isinstance(new.error, NoElement) and not old.result:
            return []
        before, after = (f"raises {described(it.error)}" if it.error else _plain(it.result) for it in (old, new))
        return [Difference(field, before, after)] if compare_errors(old.error, new.error) else []
    before, after = (bool(it.result) if is_test else _plain(it.result) for it in (old, new))
    # Only a test tells these apart, and tests are compared on their own.
    if before is None and after in ("", []):
        return []
    if type(before) is int and type(after) is float:
        return [Difference(field, before, after)]
    return [Difference(field, before, after)] if any(differences(before, after, field)) else []


def _plain(value: Any) -> Any:
    """The SDK's objects differ on purpose. Only what is read from them has to agree."""
    if isinstance(value, list | tuple):
        return [_plain(member) for member in value]
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, BaseModel) and not isinstance(value, openai.BaseModel):
        return value.model_dump()
    return value if isinstance(value, str | int | float | None) else _OBJECT


def _why_not(old: Outcome, new: Outcome) -> str:
    if old.request and old.request.refused:
        return f"the server refuses the sample of the original (`{old.request.refused}`)"
    error = new.error if old.request else old.error
    return str(error) if isinstance(error, NotSampled) else f"building its arguments gives `{described(error)}`"


def _not_sampled(row: Call, reason: str) -> Call:
    row.skipped = Verdict.NOT_SAMPLED
    row.remark(f"Not sampled: {reason}.")
    return row
