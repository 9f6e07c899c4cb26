"""Compares the old and the new form of each migrated call, and of each read of its result."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import openai

from migrator.model.results import Place
from migrator.report.terminal import count
from migrator.syntax.stack import deeply

from ..compare import Difference
from ..evidence import Call, Evidence, Line, NotSampled, Progress, Verdict
from ..migration import Migration, Side
from ..samples.file import Sample
from ..samples.recorded import recorded_reply
from ..scenarios import Occasion, replies_for
from ..server import Reply, Request
from ..session import Outcome, Session, compare_errors, compare_sent, described
from .answers import expected_by
from .calls import ApiCall, counterparts
from .error_reads import handling_differences
from .failures import following_check, looks_for_stream_failure, may_be_caught
from .program import Program
from .reads import is_plain_lookup, read_pairs
from .results import ReadComparison
from .sender import Sender
from .uses import is_discarded, uses_of_call

_METHOD = (
    "Built a sample from each migrated call, sent its old and its new form through the SDK to a loopback server, and"
    " compared the requests and the reads of the result."
)
_MOST_CALLERS = 4
_TRY_COMMAND = "`migrate verify -- COMMAND` covers that."


def verify_sites(
    migration: Migration, replies: Sequence[Sample], scenarios: tuple[str, ...], progress: Progress
) -> Evidence:
    def work() -> Evidence:
        evidence = Evidence("sites", _METHOD, notes=[*migration.notes], failures=migration.failures)
        with Session() as session:
            verification = _Verification(migration, replies, scenarios, session)
            for done, place in enumerate(migration.calls):
                progress("Sampling calls", done, len(migration.calls))
                evidence.calls.append(verification.of_call(place))
        if not (evidence.count(Verdict.SAME) or evidence.count(Verdict.DIFFERS)):
            evidence.obstacle = f"No call could be compared without running the program. {_TRY_COMMAND}"
        evidence.notes += migration.untried_floors(openai.__version__)
        return evidence

    return deeply(work)


class _Verification:
    def __init__(
        self, migration: Migration, replies: Sequence[Sample], scenarios: tuple[str, ...], session: Session
    ) -> None:
        self.migration, self.replies, self.scenarios = migration, replies, scenarios
        self.programs: dict[Side, Program] = {side: Program(migration, side) for side in migration.files}
        self.pairs: dict[Place, tuple[ApiCall, ApiCall]] = {}
        for path in {place.path for place in migration.calls}:
            old, new = self.programs["original"].file(path), self.programs["migrated"].file(path)
            found = counterparts(old, new) if old and new else {}
            self.pairs |= {place: found[place] for place in migration.calls if place in found}
        self.old = Sender(self.programs["original"], (old for old, _ in self.pairs.values()), session)
        self.new = Sender(self.programs["migrated"], (new for _, new in self.pairs.values()), session)
        self.reads: dict[ApiCall, list[tuple[ast.expr, ast.expr | None]]] = defaultdict(list)
        for old_read, new_read in self._read_pairs():
            self.old.read(old_read, {})
            if self.old.touched:
                self.reads[self.old.touched[-1]].append((old_read, new_read))

    def _read_pairs(self) -> Iterator[tuple[ast.expr, ast.expr | None]]:
        """In the files that changed, and in those that a migration should perhaps have changed."""
        original, migrated = self.programs["original"], self.programs["migrated"]
        changed = self.migration.files["original"].keys() & self.migration.project.files
        suspects = filter(self.migration.project.covers, original.paths_with(".choices"))
        for path in sorted({*changed, *suspects}):
            old, new = original.file(path), migrated.file(path)
            if old and new:
                arguments = {node for call in old.calls for node in ast.walk(call.node)}
                pairs = (pair for pair in read_pairs(old.tree, new.tree) if pair[0] not in arguments)
                has_dict_results = any(call.kind == "old SDK" for call, _ in self.pairs.values())
                yield from (pair for pair in pairs if has_dict_results or not is_plain_lookup(*pair))

    def of_call(self, place: Place) -> Call:
        row = Call(self.migration.line_at("original", place))
        if place not in self.pairs:
            row.skip("Not sampled: its old and new form could not be paired in the source.")
            return row
        old_call, new_call = self.pairs[place]
        comparison = ReadComparison(self.old, self.new, old_call, new_call)
        parameters = [sender.evaluator.variables.parameters for sender in (self.old, self.new)]
        trouble = None
        for variant in range(_MOST_CALLERS):
            if variant >= self.old.callers.get(old_call, 1):
                break
            parameters[0].variant = parameters[1].variant = variant
            old, new = self.old.send(old_call, None), self.new.send(new_call, None)
            if old.request is None or old.request.refused or not old.request.items or isinstance(new.error, NotSampled):
                trouble = trouble or _why_not(old, new)
            elif all(old.request.body != seen.body for seen, _ in row.requests):
                self._compare_sample(row, comparison, old.request, new)
        parameters[0].variant = parameters[1].variant = 0
        if row.requests and all(new.api == "chat" for _, new in row.requests):
            row.skipped = Verdict.ON_CHAT
        elif row.verdicts:
            self._count_reads(row, comparison)
        else:
            row.skip(f"Not sampled: {trouble}.")
        return row

    def _compare_sample(self, row: Call, comparison: ReadComparison, request: Request, new: Outcome) -> None:
        ordinary = Occasion(request).ordinary_name
        # One sample of each kind is enough for the reads.
        is_new_kind = all(Occasion(old).ordinary_name != ordinary or sent.api == "chat" for old, sent in row.requests)
        row.ran(ordinary)
        for difference in compare_sent(row, request, new, self.migration.drop):
            if difference.field == "model" and self._may_have_deployment(comparison.old_call):
                row.remark("The model was not compared, as the client may name an Azure deployment.")
            else:
                row.differs(ordinary, difference, new_line=self._line("migrated", comparison.new_call.node))
        if new.request and new.request.api == "chat":
            row.remark("The bridge leaves a sample of this call on Chat Completions.")
        elif is_new_kind and new.request and not new.request.refused:
            original = self.programs["original"]
            expected = expected_by(original, uses_of_call(original, comparison.old_call))
            if reply := recorded_reply(self.replies, request, row.line):
                expected = replace(expected, reply=reply, is_recorded=True)
            self._compare_results(row, comparison, replies_for(request, self.scenarios, expected))

    def _may_have_deployment(self, call: ApiCall) -> bool:
        return call in self.old.unknown_clients and self.programs["original"].names("azure_deployment")

    def _compare_results(self, row: Call, comparison: ReadComparison, replies: dict[str, Reply]) -> None:
        old_call, new_call = comparison.old_call, comparison.new_call
        for name, reply in replies.items():
            if reply.is_failure and looks_for_stream_failure(self.programs["migrated"], new_call):
                row.verdicts[name] = Verdict.NOT_SAMPLED
                continue
            row.ran(name)
            old_error, new_error = self.old.send(old_call, reply).error, self.new.send(new_call, reply).error
            if old_error or new_error:
                for difference in self._compare_failures(old_error, new_error, comparison, reply):
                    row.differs(name, difference, new_line=self._line("migrated", new_call.node))
                continue
            for old_read, new_read in self.reads[old_call]:
                found = comparison.of(old_read, new_read, reply) if new_read else None
                comparison.compared.update([] if found is None else [old_read])
                for difference in found or ():
                    row.differs(name, difference, self._line("original", old_read), self._line("migrated", new_read))

    def _count_reads(self, row: Call, comparison: ReadComparison) -> None:
        reads = (read for read, _ in self.reads[comparison.old_call])
        left = [read for read in reads if not (read in comparison.compared or comparison.is_no_loss(read))]
        row.reads, row.reads_left = len(comparison.compared), len(left)
        if comparison.unjudged:
            row.remark(
                f"Its text may hold commentary or be empty, which is harmless only if it is just shown. It could not be"
                f" followed past {self._lines(comparison.unjudged)}. {_TRY_COMMAND}"
            )
        if left:
            row.remark(f"{count(len(left), 'read')} not sampled ({self._lines(left)}). {_TRY_COMMAND}")
        if not row.reads and (left or not is_discarded(self.programs["original"], comparison.old_call)):
            row.skipped = Verdict.REQUEST_ONLY
            row.verdicts = {name: it for name, it in row.verdicts.items() if it != Verdict.SAME}
            if not (left or row.mismatches):
                row.remark(f"No read of its result was found. {_TRY_COMMAND}")

    def _lines(self, nodes: Iterable[ast.AST]) -> str:
        return ", ".join(dict.fromkeys(f"`{self._line('original', node)}`" for node in nodes))

    def _compare_failures(
        self, old: Exception | None, new: Exception | None, comparison: ReadComparison, reply: Reply
    ) -> list[Difference]:
        program, call, reads = self.programs["migrated"], comparison.new_call, self.reads[comparison.old_call]
        new = new or self._raised_later(call, [read for _, read in reads if read], reply)
        if old and new:
            return list(handling_differences(self.new.evaluator, call, old, new))
        is_only_shown = reply.is_failure and all(comparison.is_only_shown(read) for read, _ in reads)
        if old and is_only_shown and not may_be_caught(program, call.node, old):
            comparison.unjudged += [node for read, _ in reads for node in comparison.uses(read).lost]
            return []
        return compare_errors(old, new)

    def _raised_later(self, call: ApiCall, reads: list[ast.expr], reply: Reply) -> Exception | None:
        """The error of a check that follows the call, or of a read that checks."""
        check = following_check(self.programs["migrated"], call)
        for node in filter(None, [check, *reads]):
            outcome = self.new.read(node, {call: reply})
            if node is check and outcome.result is True:
                return RuntimeError("raised by the check after the call")
            if isinstance(outcome.error, openai.OpenAIError):
                return outcome.error
        return None

    def _line(self, side: Side, node: ast.AST | None) -> Line | None:
        return self.migration.line_at(side, self.programs[side].file_of(node).place(node)) if node else None


def _why_not(old: Outcome, new: Outcome) -> str:
    if old.request and old.request.refused:
        return f"the server refuses the sample of the original (`{old.request.refused}`)"
    if old.request and not old.request.items:
        return "the sample of the original has no message"
    error = new.error if old.request else old.error
    return str(error) if isinstance(error, NotSampled) else f"building its arguments gives `{described(error)}`"
