"""Runs the command under each scenario, on both sides, and says what differs."""

import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from migrator.project.root import display
from migrator.report.terminal import count

from ..evidence import Call, Evidence, Line, Progress, Verdict
from ..migration import Migration
from ..samples.file import write_samples
from ..scenarios import SCENARIOS, Occasion, as_shown
from ..server import Reply, Request, Server
from .callers import Callers
from .gaps import Gap, accident_in, counterpart, gaps_between, only_looks_different, only_went_on, paired
from .stage import Command, RealProjectError, Run, Stage

Script = Callable[[Request], Reply]
Site = Line | None

_LACKS_RESPONSES = re.compile(r"(?i)OpenAI'(?: object)? has no attribute 'responses'|named 'openai\.\w+\.responses'")


def verify_command(
    migration: Migration, command: Command, scenarios: tuple[str, ...], progress: Progress, record: Path | None
) -> Evidence:
    """`record` gets the Chat requests that the original made on its ordinary paths."""
    with TemporaryDirectory(prefix="migrate-verify-", ignore_cleanup_errors=True) as folder, Server() as server:
        stage = Stage(migration, command, Path(folder).resolve(), server)
        verification = _Verification(migration, command, stage)
        try:
            verification.run(scenarios, progress)
        except RealProjectError as error:
            verification.evidence = Evidence("command", "", obstacle=str(error))
    evidence = verification.evidence
    if record and verification.captured:
        written = write_samples(record, verification.captured)
        evidence.notes.append(f"Recorded {count(written, 'sample')} in `{display(record)}`.")
        if not migration.calls:
            evidence.obstacle = None
            evidence.notes.append(migration.why_nothing_moved)
    return evidence


class _Verification:
    def __init__(self, migration: Migration, command: Command, stage: Stage) -> None:
        self.migration, self.command, self.stage = migration, command, stage
        method = f"Ran `{shlex.join(command.words)}` on the original code against a loopback server."
        self.evidence = Evidence("command", method, notes=[*migration.notes], failures=migration.failures)
        self.callers = Callers(migration)
        self.migrated = self.callers.migrated
        self.rows: dict[Site, Call] = {line: Call(line, skipped=Verdict.NOT_REACHED) for line in self.migrated}
        self.occasions: dict[Site, list[Occasion]] = {}  # what each site that moved was seen to ask
        self.captured: list[tuple[Request, Site]] = []
        self.known_gaps: list[tuple[object, object]] = []

    def run(self, scenarios: tuple[str, ...], progress: Progress) -> None:
        progress("Running the command", 0, len(scenarios) + 1)
        old = self.stage.run("original", _plain)
        self._capture(old)
        self._note_troubles(old)
        if old.status is None:
            self.evidence.obstacle = (
                f"The command did not end in {self.command.timeout:g} s. See `--timeout`, `--input`."
            )
        elif not old.requests:
            self.evidence.obstacle = f"The command made no request, which shows nothing. {_ending(old)}"
        elif not self.migrated:
            self.evidence.obstacle = self.migration.why_nothing_moved
        else:
            self.evidence.method += " Ran it on the migrated code too, and compared requests, output and exit status."
            self._compare(None, old, {})
            # Tool calls first: they lead to calls that nothing else reaches.
            for done, name in enumerate(sorted(scenarios, key=lambda name: not name.startswith("tool")), 1):
                progress("Running the command", done, len(scenarios) + 1)
                self._play(name)
            if not (self.occasions or any(row.mismatches for row in self.rows.values())):
                self.evidence.obstacle = (
                    "No request moved from Chat Completions to Responses. The command reaches no migrated call, or it"
                    " imports an installed copy of the project: install the project in editable mode."
                )
        self.evidence.calls = list(self.rows.values())

    def _play(self, name: str) -> None:
        """A failure at one call can end the program before the next, so runs repeat for the calls that are left."""
        waiting = {site for site, seen in self.occasions.items() if any(map(SCENARIOS[name], seen))}
        while waiting:
            old, given = self._run_original(name, waiting)
            if not given:
                break
            waiting -= given.keys()
            if not self._compare(name, old, given):
                for site in given:
                    self._compare(name, *self._run_original(name, {site}))
        for site in waiting:
            self.rows[site].verdicts[name] = Verdict.NOT_REACHED

    def _run_original(self, name: str, sites: set[Site]) -> tuple[Run, dict[Site, Request]]:
        """The first fitting request of each site gets the scenario's reply, so that retries and tool loops end."""
        given: dict[Site, Request] = {}

        def script(request: Request) -> Reply:
            occasion, site = Occasion(request, self.callers.label(request)), self.callers.site(request)
            if site in sites and site not in given and (reply := SCENARIOS[name](occasion)):
                given[site] = request
                return reply
            return occasion.ordinary()

        run = self.stage.run("original", script)
        if name.startswith("tool"):
            self._capture(run)
        return run, given

    def _compare(self, name: str | None, old: Run, given: dict[Site, Request]) -> bool:
        """False, with nothing recorded, if the output differs and several calls could be the cause."""
        new = self.stage.run("migrated", self._replaying(old))
        if _LACKS_RESPONSES.search(new.stderr + new.stdout):
            self._note("The command's `openai` has no Responses API. Install the version that `migrate check` names.")
        # A check that crashes on a refusal has not let it through.
        fails_closed = any(
            it.reply and it.reply.content is None and self.callers.is_inspected(it) for it in old.requests
        )
        gaps = self._unexplained(gaps_between(old, new, self.migration.drop, past_accidents=fails_closed), old, new)
        if len(given) > 1 and any(gap.old_request is None for gap in gaps):
            return False
        for before, after in paired(old, new, self.migration.drop):
            if before is not None:
                self._note_reached(old.requests[before], None if after is None else new.requests[after], name, given)
        suspect = next(iter(given.values()), None) or self._last_moved(old, new)
        if not fails_closed and (accident := accident_in(old)):
            last = self._row(self.callers.site(self._last_moved(old, old)))
            last.remark(f"Some replies crash the original (`{accident}`). Those runs are compared up to the crash.")
        for gap in gaps:
            request = gap.old_request or suspect
            scenario = name or Occasion(request).ordinary_name
            shown_at = self.callers.line("migrated", gap.new_request) if gap.new_request else self.callers.crash(new)
            self._row(self.callers.site(request)).differs(scenario, gap.difference, new_line=shown_at)
        return True

    def _note_reached(self, old: Request, new: Request | None, name: str | None, given: dict[Site, Request]) -> None:
        site = self.callers.site(old)
        has_moved = old.api == "chat" and new is not None and new.api == "responses"
        if not (has_moved or site in self.migrated):
            return
        row = self._row(site)
        if old.refused:
            row.remark(f"The server refuses the original request: {old.refused}")
            return
        if has_moved:
            row.skipped = None
            self.occasions.setdefault(site, []).append(Occasion(old))
        elif new:
            row.remark("It still sent a request to Chat Completions.")
            row.skipped = row.skipped and Verdict.ON_CHAT
            return
        if name and site in given:
            row.ran(name)
        elif name is None or not row.verdicts:
            row.ran(Occasion(old).ordinary_name)

    def _unexplained(self, gaps: list[Gap], old: Run, new: Run) -> list[Gap]:
        """Leaves out how text that is only shown may differ, and what also differs between two runs of the original."""
        drop = self.migration.drop
        shown = {
            id(request): as_shown(request.reply)
            for request in old.requests
            if request.reply and not self.callers.is_inspected(request)
        }
        has_failed = any(request.reply and request.reply.is_failure for request in old.requests)
        excusable = (gaps if only_went_on(old, new) else []) if has_failed else list(filter(only_looks_different, gaps))
        if excusable and any(shown.values()):
            left = gaps_between(self.stage.run("original", self._replaying(old, shown)), new, drop)
            gaps = [
                gap
                for gap in gaps
                if gap not in excusable or any(gap.channel == it.channel and gap.new_span & it.new_span for it in left)
            ]
        if any((gap.difference.old, gap.difference.new) not in self.known_gaps for gap in gaps):
            noise = gaps_between(old, self.stage.run("original", self._replaying(old)), drop)
            for channel in dict.fromkeys(gap.channel for gap in noise):
                self._note(f"Part of `{channel}` changes from run to run of the original, and was not compared.")
            gaps = [
                gap
                for gap in gaps
                if not any(gap.channel == it.channel and gap.old_span <= it.old_span for it in noise)
            ]
            self.known_gaps += [(gap.difference.old, gap.difference.new) for gap in gaps]
        return gaps

    def _replaying(self, old: Run, instead: dict[int, Reply | None] | None = None) -> Script:
        """Answers each request as its counterpart in `old` was answered."""
        waiting = [request for request in old.requests if request.reply]

        def script(request: Request) -> Reply:
            if not waiting:
                return Occasion(request).ordinary()
            earlier = waiting.pop(counterpart(request, waiting, self.migration.drop))
            return (instead or {}).get(id(earlier)) or earlier.reply or Reply()

        return script

    def _row(self, site: Site) -> Call:
        return self.rows.setdefault(site, Call(site))

    def _last_moved(self, old: Run, new: Run) -> Request:
        """The call to blame for output that differs under ordinary replies: the last one that both sides made."""
        made = old.requests[: max(1, len(new.requests))]
        return next((request for request in reversed(made) if self.callers.site(request) in self.migrated), made[-1])

    def _capture(self, run: Run) -> None:
        self.captured += [(it, self.callers.site(it)) for it in run.requests if it.api == "chat" and not it.refused]

    def _note_troubles(self, old: Run) -> None:
        if old.status and old.requests and not accident_in(old):
            self._note(f"The original fails even on ordinary replies. {_ending(old)}")
        if old.unserved:
            routes = ", ".join(f"`{route}`" for route in dict.fromkeys(old.unserved))
            self._note(f"The loopback server answered 404 to {routes}.")

    def _note(self, text: str) -> None:
        if text not in self.evidence.notes:
            self.evidence.notes.append(text)


def _plain(request: Request) -> Reply:
    return replace(Occasion(request).ordinary(), reasoning=False)


def _ending(run: Run) -> str:
    last = (run.stderr.strip() or run.stdout.strip()).splitlines()[-1:]
    return f"It ended with status {run.status}" + (f": `{last[0][:200].replace('`', chr(39))}`" if last else ".")
