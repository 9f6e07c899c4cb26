"""Where two runs of a command part."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ..compare import Difference, compare_requests, without_ids
from ..intent import intent_of
from ..scenarios import COMMENTARY
from ..server import Request
from ..server.errors import WORDING
from .stage import Run, is_log

_LOOKAHEAD = 50
_FILE = "file"
_TRACEBACK = r"^(?:Exception Group )?Traceback \(most recent call last\):\n(?:[ \t].*\n)+"
_CRASH = re.compile(rf"{_TRACEBACK}(.*)", re.MULTILINE)
_CAUSE = r"\n(?:During handling of the above exception|The above exception was the direct cause).*\n\n"
# What differs between any two runs, or between the APIs without being behaviour.
_MASKS = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"\r\n", "\n"),
        (r"^ +[|+] ", ""),  # the margin of an exception group
        (rf"{_TRACEBACK}(?:(?!Traceback ).*\n)+?{_CAUSE}", ""),
        (rf"{_TRACEBACK}(?:(openai\.\w+).*|(?=\S))", r"raised \1"),
        # An error that is only printed: each API has its own wording and class for it.
        (rf"^(?=.*(?:{WORDING}))(.*?)(?:Error code: \d|\w*Error\(|\{{|{WORDING}).*", r"\1(the server's error)"),
        (r"\b(?:API|APIStatus|BadRequest|NotFound|InternalServer)Error\b", "APIError"),
        (r"^.*, so Chat Completions is used\.\n", ""),  # the bridge's notice, which the report gives
        (r"^((?:FAILED|ERROR) \S+::.*?) - .*", r"\1"),  # pytest's summary of a traceback
        (r"(HTTP Request: POST ).*", r"\1..."),
        (r"(\.py:)\d+", r"\1N"),
        (r"\bat 0x[0-9a-fA-F]+", "at 0x..."),
        (r"\b\d\d:\d\d:\d\d(?:[.,]\d+)?", "hh:mm:ss"),
        (r"\b\d+\.\d+ ?(?:ms|s|secs?|seconds)\b", "N s"),
    )
]


@dataclass(frozen=True)
class Gap:
    """A difference, and the requests or lines of output that it covers in each run."""

    channel: str
    old_span: frozenset[float]
    new_span: frozenset[float]
    difference: Difference
    old_request: Request | None = None
    new_request: Request | None = None

    @property
    def is_stored(self) -> bool:
        """Whether it is in a file other than a log."""
        return self.channel.startswith(_FILE) and not is_log(self.channel)


def counterpart(request: Request, candidates: Sequence[Request], drop: Collection[str]) -> int:
    """The index of the most alike: concurrent requests arrive in any order."""
    counts = []
    for candidate in candidates[:_LOOKAHEAD]:
        counts.append(len(compare_requests(candidate, request, drop)))
        if not counts[-1]:
            break
    return counts.index(min(counts))


def paired(old: Run, new: Run, drop: Collection[str]) -> Iterator[tuple[int | None, int | None]]:
    waiting = list(range(len(old.requests)))
    for index, request in enumerate(new.requests):
        candidates = [old.requests[each] for each in waiting[:_LOOKAHEAD]]
        yield (waiting.pop(counterpart(request, candidates, drop)) if waiting else None), index
    yield from ((index, None) for index in waiting)


def gaps_between(old: Run, new: Run, drop: Collection[str], *, past_accidents: bool = False) -> list[Gap]:
    gaps = []
    for old_index, new_index in paired(old, new, drop):
        before = None if old_index is None else old.requests[old_index]
        after = None if new_index is None else new.requests[new_index]
        if before and after:
            found = compare_requests(before, after, drop)
        else:
            found = [Difference("request", _described(before), _described(after))]
        spans = [frozenset([-1 if index is None else index]) for index in (old_index, new_index)]
        gaps += [Gap(each.field, spans[0], spans[1], each, before, after) for each in found]
    if accident_in(old) and not past_accidents:
        lines = len(old.stdout.splitlines())
        is_line_open = not old.stdout.endswith("\n")
        shown = new.stdout[: len(old.stdout)] if is_line_open else "".join(new.stdout.splitlines(keepends=True)[:lines])
        return [*(gap for gap in gaps if gap.old_request), *_output_gaps("stdout", old.stdout, shown)]
    gaps += _output_gaps("stdout", old.stdout, new.stdout)
    gaps += _file_gaps(old.files, new.files)
    gaps += _output_gaps("stderr", *_before_the_crash(old, new))
    if old.status != new.status:
        statuses = ["ran out of time" if run.status is None else run.status for run in (old, new)]
        gaps.append(Gap("exit status", frozenset([0]), frozenset([0]), Difference("exit status", *statuses)))
    return gaps


def _file_gaps(old: dict[str, str], new: dict[str, str]) -> Iterator[Gap]:
    """A name may hold the time, so the files that only one run wrote are paired in the order of writing."""
    partners = {name: name for name in old if name in new}
    partners |= zip((it for it in old if it not in new), (it for it in new if it not in old), strict=False)
    for name in old:
        if partners.get(name) != name:
            difference = Difference("writes", name, partners.get(name))
            yield Gap(f"{_FILE} name {name}", frozenset([0]), frozenset([0]), difference)
        if name in partners:
            yield from _output_gaps(f"{_FILE} {name}", old[name], new[partners[name]])
    for name in new.keys() - partners.values():
        yield Gap(f"{_FILE} name {name}", frozenset([0]), frozenset([0]), Difference("writes", None, name))


def crash_in(run: Run) -> str | None:
    """The error that ended a run."""
    return next(reversed(_CRASH.findall(run.stderr)), None) if run.status else None


def accident_in(run: Run) -> str | None:
    """The error of a run that died of using a None, with nothing to catch it."""
    crash = re.search(rf"{_TRACEBACK}((?:Type|Attribute)Error: .*NoneType.*)\s*\Z", run.stderr, re.MULTILINE)
    return crash[1].strip() if crash and run.status else None


def only_went_on(old: Run, new: Run) -> bool:
    """Whether the original died of an error of the SDK that nothing caught, and the other did the same up to there."""
    if old.status and re.search(r"^FAILED \S+::.* - openai\.", old.stdout, re.MULTILINE):
        return True  # only pytest caught it
    errors = _CRASH.findall(old.stderr)
    is_uncaught = bool(old.status) and len(errors) == 1 and errors[0].startswith("openai.")
    return is_uncaught and "".join(_lines(new.stdout)).startswith("".join(_lines(old.stdout)))


def lost_a_none(gap: Gap) -> bool:
    old, new = gap.difference.old, gap.difference.new
    return not (gap.is_stored or gap.old_request) and isinstance(old, str) and old.replace("None", "") == new


def only_looks_different(gap: Gap) -> bool:
    """Whether a text has gained the commentary, or shows no text in another way, and has gained no other word."""
    old, new = (str(text or "").lower() for text in (gap.difference.old, gap.difference.new))
    has_commentary = COMMENTARY.lower() in new
    had, has = (set(re.findall(r"\w+", text.replace(COMMENTARY.lower(), ""))) for text in (old, new))
    if not has_commentary:
        return has in (had, had - {"none", "null"})
    return not had or all(any(earlier.startswith(word) for earlier in had) for word in has)  # it may be cut short


def _before_the_crash(old: Run, new: Run) -> tuple[str, str]:
    """The class of an SDK error is no behaviour if nothing catches it."""
    crashes = [list(_CRASH.finditer(run.stderr)) for run in (old, new)]
    if old.status and new.status and all(crashes) and crashes[0][-1][1].startswith("openai."):
        return old.stderr[: crashes[0][0].start()], new.stderr[: crashes[1][0].start()]
    return old.stderr, new.stderr


def _described(request: Request | None) -> object:
    if request is None:
        return "not sent"
    return f"refused: {request.refused}" if request.refused else {"ends with": intent_of(request)["conversation"][-1:]}


def _output_gaps(channel: str, old: str, new: str) -> Iterator[Gap]:
    before, after = _lines(old), _lines(new)
    # A line that only gained the commentary stays beside its original, even if another line is the same as that.
    bare = [[line.replace(COMMENTARY, "") for line in lines] for lines in (before, after)]
    for _, i1, i2, j1, j2 in SequenceMatcher(None, bare[0], bare[1]).get_opcodes():
        is_line_for_line = i2 - i1 == j2 - j1
        steps = [
            (i, i + 1, j, j + 1) for i, j in zip(range(i1, i2), range(j1, j2), strict=False) if before[i] != after[j]
        ]
        for start, end, new_start, new_end in steps if is_line_for_line else [(i1, i2, j1, j2)]:
            texts = (
                "".join(lines).removesuffix("\n") if lines else None
                for lines in (before[start:end], after[new_start:new_end])
            )
            difference = Difference(f"{channel}, line {start + 1}", *texts)
            yield Gap(channel, _span(start, end), _span(new_start, new_end), difference)


def _span(start: int, end: int) -> frozenset[float]:
    """An empty range is the place between two lines."""
    return frozenset(range(start, end) or [start - 0.5])


def _lines(output: str) -> list[str]:
    for pattern, replacement in _MASKS:
        output = pattern.sub(replacement, output)
    return without_ids(output).splitlines(keepends=True)
