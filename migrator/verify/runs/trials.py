"""Runs one scenario on both sides, and finds the differences that nothing excuses."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..scenarios import SCENARIOS, as_shown
from ..server import Reply, Request
from .callers import Callers, Site
from .gaps import Gap, counterpart, gaps_between, lost_a_none, only_looks_different, only_went_on
from .stage import Run, Script, Stage


@dataclass
class Trial:
    scenario: str | None  # None for the ordinary replies
    old: Run
    new: Run
    given: dict[Site, Request]  # the requests that got the scenario's reply
    gaps: list[Gap] = field(default_factory=list)
    fails_closed: bool = False  # a check that crashes on a refusal has not let it through
    noise: list[str] = field(default_factory=list)  # the channels that change from run to run


def run_scenario(
    stage: Stage, callers: Callers, name: str, sites: set[Site]
) -> Iterator[tuple[Run, dict[Site, Request]]]:
    """The first fitting request of each site gets the scenario's reply, so that retries and tool loops end.

    A failure at one call can end the program before the next, so runs repeat for the calls that are left. Those that
    no ordinary reply leads to are tried after tool calls.
    """
    for after_tools in (False, True):
        while sites:
            run, given = _run_once(stage, callers, name, sites, after_tools)
            if not given:
                break
            sites = sites - given.keys()
            yield run, given


def _run_once(
    stage: Stage, callers: Callers, name: str, sites: set[Site], after_tools: bool
) -> tuple[Run, dict[Site, Request]]:
    given: dict[Site, Request] = {}
    have_called: set[Site] = set()

    def script(request: Request) -> Reply:
        occasion, site = callers.occasion(request), callers.site(request)
        if site in sites and site not in given and (reply := SCENARIOS[name](occasion)):
            given[site] = request
            return reply
        if after_tools and site not in have_called and (reply := occasion.one_call()).calls:
            have_called.add(site)
            return reply
        return occasion.ordinary()

    return stage.run("original", script), given


class Trials:
    def __init__(self, callers: Callers, drop: frozenset[str]) -> None:
        self._callers, self._drop = callers, drop
        self._known: list[tuple[object, object]] = []  # differences that are no noise

    def of_scenario(self, stage: Stage, name: str, sites: set[Site]) -> Iterator[Trial]:
        for old, given in run_scenario(stage, self._callers, name, sites):
            trial = self.against(stage, name, old, given)
            if len(given) > 1 and any(gap.old_request is None for gap in trial.gaps):
                for site in given:  # several calls could be the cause
                    yield from self.of_scenario(stage, name, {site})
            else:
                yield trial

    def against(self, stage: Stage, name: str | None, old: Run, given: dict[Site, Request]) -> Trial:
        trial = Trial(name, old, stage.run("migrated", self._replaying(old)), given)
        trial.fails_closed = any(
            it.reply and it.reply.content is None and self._callers.is_inspected(it) for it in given.values()
        )
        trial.gaps = gaps_between(old, trial.new, self._drop, past_accidents=trial.fails_closed)
        self._excuse_what_is_plainly_shown(trial)
        self._excuse_what_is_shown(stage, trial)
        self._excuse_noise(stage, trial)
        return trial

    def _excuse_what_is_plainly_shown(self, trial: Trial) -> None:
        """Output that is the same but for the very commentary, or for a printed None."""
        replies = [request.reply for request in trial.given.values() if request.reply]
        if not (replies and all(map(self._callers.may_be_shown, trial.given.values()))):
            return
        bare = trial.new
        for commentary in sorted((it.commentary for it in replies if it.commentary), key=len, reverse=True):
            bare = bare.replaced(commentary, "")
        if bare is not trial.new and not gaps_between(trial.old, bare, self._drop):
            trial.gaps = []
        if all(reply.content is None and not reply.calls for reply in replies):
            trial.gaps = [gap for gap in trial.gaps if not lost_a_none(gap)]

    def _excuse_what_is_shown(self, stage: Stage, trial: Trial) -> None:
        """Leaves out a gap if the original does the same when it is given the text that `output_text` gives."""
        old, new, gaps = trial.old, trial.new, trial.gaps
        excusable = [gap for gap in gaps if not gap.is_stored]
        has_failed = any(request.reply and request.reply.is_failure for request in old.requests)
        if not has_failed:
            excusable = list(filter(only_looks_different, excusable))
        elif not only_went_on(old, new) or any(map(self._callers.reads_finish_reason, trial.given.values())):
            return
        # One read may show the empty text of a failed reply before another raises.
        fails_too = has_failed and new.status == old.status
        shown = {
            id(it): as_shown(it.reply)
            for it in old.requests
            if it.reply and (self._callers.may_be_shown(it) if fails_too else not self._callers.is_inspected(it))
        }
        if excusable and any(shown.values()):
            left = gaps_between(stage.run("original", self._replaying(old, shown)), new, self._drop)
            trial.gaps = [
                gap
                for gap in gaps
                if gap not in excusable or any(gap.channel == it.channel and gap.new_span & it.new_span for it in left)
            ]

    def _excuse_noise(self, stage: Stage, trial: Trial) -> None:
        """Leaves out what also differs between two runs of the original."""
        if all((gap.difference.old, gap.difference.new) in self._known for gap in trial.gaps):
            return
        noise = gaps_between(trial.old, stage.run("original", self._replaying(trial.old)), self._drop)
        trial.noise = [gap.channel for gap in noise]
        trial.gaps = [
            gap
            for gap in trial.gaps
            if not any(gap.channel == it.channel and gap.old_span <= it.old_span for it in noise)
        ]
        self._known += [(gap.difference.old, gap.difference.new) for gap in trial.gaps]

    def _replaying(self, old: Run, instead: dict[int, Reply | None] | None = None) -> Script:
        """Answers each request as its counterpart in `old` was answered."""
        waiting = [request for request in old.requests if request.reply]

        def script(request: Request) -> Reply:
            if not waiting:
                return self._callers.occasion(request).ordinary()
            earlier = waiting.pop(counterpart(request, waiting, self._drop))
            return (instead or {}).get(id(earlier)) or earlier.reply or Reply()

        return script
