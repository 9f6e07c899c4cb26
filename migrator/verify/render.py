"""The report, as Markdown that also reads well at a terminal, and as JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from migrator.model.results import Failure
from migrator.project.root import display
from migrator.report.terminal import count, printable, width

from .evidence import Call, Evidence, Line, Mismatch, Verdict
from .scenarios import SCENARIO_NAMES

_LONGEST_VALUE = 200
_LONGEST_MEASURE = 60
_MOST_MISMATCHES = 10
_MOST_NAMES = 4
_LEFT_OUT = {
    Verdict.REQUEST_ONLY: "compared by the request only",
    **{verdict: verdict.value for verdict in (Verdict.NOT_REACHED, Verdict.NOT_SAMPLED, Verdict.ON_CHAT)},
}
# Code that runs alone is compared with nothing.
_WORDS_ALONE = {Verdict.SAME: "runs", Verdict.DIFFERS: "**fails**"}


def as_markdown(evidence: Evidence) -> str:
    blocks = [[f"## migrate verify: {_headline(evidence)}"]]
    blocks += [[_prose(sentence)] for sentence in (evidence.method, evidence.obstacle) if sentence]
    if evidence.calls:
        blocks.append(_call_table(evidence))
    if any(call.verdicts for call in evidence.calls):
        blocks.append([_scenarios_used(evidence)])
    if any(call.measures for call in evidence.calls):
        blocks += [["### Side by side"], _measure_table(evidence)]
    if evidence.count(Verdict.DIFFERS):
        blocks += [["### Faults" if evidence.form == "alone" else "### Differences"]]
        blocks += [block for call in evidence.calls for block in _differences(call, evidence.form)]
    notes = [f"{_code(call.name)}: {_prose(remark)}" for call in evidence.calls for remark in call.remarks]
    notes += [f"{_code(_failure_place(failure))}: {_prose(failure.message)}" for failure in evidence.failures]
    notes += map(_prose, evidence.notes)
    if notes:
        blocks += [["### Notes"], [f"- {note}" for note in notes]]
    return "\n\n".join("\n".join(block) for block in blocks)


def as_json(evidence: Evidence) -> str:
    summary = {
        "form": evidence.form,
        "passed": evidence.exit_code == 0,
        "calls": len(evidence.calls),
        **{verdict.name.lower(): evidence.count(verdict) for verdict in Verdict if verdict != Verdict.STOPS},
        "obstacle": evidence.obstacle,
        "notes": evidence.notes,
    }
    calls = [
        {
            "source": _line_json(call.line),
            "verdict": call.verdict,
            "scenarios": call.verdicts,
            "reads": call.reads,
            "reads_left": call.reads_left,
            "remarks": call.remarks,
            "measures": {name: {"old": old, "new": new} for name, (old, new) in call.measures.items()},
            "differences": [
                {
                    "field": mismatch.difference.field,
                    "old": mismatch.difference.old,
                    "new": mismatch.difference.new,
                    "scenarios": mismatch.scenarios,
                    "source": _line_json(mismatch.line),
                    "new_source": _line_json(mismatch.new_line),
                }
                for mismatch in call.mismatches
            ],
        }
        for call in evidence.calls
    ]
    failures = [{"place": _failure_place(failure), "message": failure.message} for failure in evidence.failures]
    return json.dumps({"version": 1, "summary": summary, "calls": calls, "failures": failures}, indent=2, default=repr)


def _line_json(line: Line | None) -> dict[str, Any] | None:
    return {"path": line.path, "cell": line.cell, "line": line.number, "text": line.text} if line else None


def _failure_place(failure: Failure) -> str:
    return display(failure.path) + (f":{failure.place.line}" if failure.place else "")


def _headline(evidence: Evidence) -> str:
    noun = "sample" if evidence.form in ("samples", "live") else "call"
    same, differing = evidence.count(Verdict.SAME), evidence.count(Verdict.DIFFERS)
    if evidence.form == "alone" and (same or differing):
        parts = [f"faults in {count(differing, noun)}" if differing else f"no fault in {count(same, noun)}"]
    elif differing:
        parts = [f"differences in {count(differing, noun)}", *([f"none in {same}"] if same else [])]
    elif same:
        reads = sum(call.reads or 0 for call in evidence.calls)
        parts = [f"no difference in {count(same, noun)}" + (f" and {count(reads, 'read')}" if reads else "")]
    else:
        parts = ["no result was compared" if evidence.count(Verdict.REQUEST_ONLY) else "nothing was compared"]
    parts += [f"{evidence.count(verdict)} {words}" for verdict, words in _LEFT_OUT.items() if evidence.count(verdict)]
    if unread := sum(call.reads_left for call in evidence.calls):
        parts.append(f"{count(unread, 'read')} not compared")
    return ", ".join(parts + ([f"{count(len(evidence.failures), 'file')} not read"] if evidence.failures else []))


def _call_table(evidence: Evidence) -> list[str]:
    counts_reads = any(call.reads is not None for call in evidence.calls)
    rows = [["call", "result", *(["reads"] if counts_reads else []), "scenarios"]]
    for call in evidence.calls:
        reads = ["-" if call.reads is None else str(call.reads)] if counts_reads else []
        rows.append([_code(call.name), _verdict(call.verdict, evidence.form), *reads, _outcomes(call, evidence.form)])
    return _table(rows)


def _outcomes(call: Call, form: str) -> str:
    """The scenarios that passed are counted, and the others named."""
    names = {verdict: [name for name, it in call.verdicts.items() if it == verdict] for verdict in Verdict}
    passed = names.pop(Verdict.SAME)
    parts = [f"{_verdict(verdict, form)}: {_first_few(found)}" for verdict, found in names.items() if found]
    return "; ".join([f"{len(passed)} passed", *parts]) if call.verdicts else "-"


def _first_few(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def _scenarios_used(evidence: Evidence) -> str:
    used = dict.fromkeys(name for call in evidence.calls for name in call.verdicts)
    names = [*(name for name in SCENARIO_NAMES if name in used), *(name for name in used if name not in SCENARIO_NAMES)]
    return f"Scenarios: {', '.join(names)}."


def _verdict(verdict: Verdict, form: str) -> str:
    if form == "alone" and verdict in _WORDS_ALONE:
        return _WORDS_ALONE[verdict]
    return "**differs**" if verdict == Verdict.DIFFERS else verdict


def _measure_table(evidence: Evidence) -> list[str]:
    rows = [["call", "measure", "Chat", "Responses"]]
    for call in evidence.calls:
        for name, values in call.measures.items():
            rows.append([_code(call.name), name, *(_code(_cut(_json(value), 0, _LONGEST_MEASURE)) for value in values)])
    return _table(rows)


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    widths = [max(3, *map(width, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * size for size in widths])
    padded = ([cell + " " * (size - width(cell)) for cell, size in zip(row, widths, strict=True)] for row in cells)
    return [f"| {' | '.join(row)} |" for row in padded]


def _differences(call: Call, form: str) -> Iterator[list[str]]:
    for mismatch in call.mismatches[:_MOST_MISMATCHES]:
        yield _difference(call, mismatch, form)
    if (more := len(call.mismatches) - _MOST_MISMATCHES) > 0:
        yield [f"{_code(call.name)} has {more} more, which `--output-format json` lists."]


def _difference(call: Call, mismatch: Mismatch, form: str) -> list[str]:
    old, new = _around_the_change(_json(mismatch.difference.old), _json(mismatch.difference.new))
    lines = [f"{_code(call.name)}: {_code(mismatch.difference.field)} ({', '.join(mismatch.scenarios)})"]
    lines += [f"- {_code(new)}"] if form == "alone" else [f"- before: {_code(old)}", f"- after: {_code(new)}"]
    for label, line in (("source", mismatch.line), ("migrated source", mismatch.new_line)):
        if line and line.text:
            lines.append(f"- {label}, {_code(str(line))}: {_code(_cut(line.text, 0, _LONGEST_VALUE))}")
    return lines


def _around_the_change(old: str, new: str) -> tuple[str, str]:
    shared = sum(takewhile(bool, map(str.__eq__, old, new)))
    start = max(0, shared - _LONGEST_VALUE // 2)
    return _cut(old, start, _LONGEST_VALUE), _cut(new, start, _LONGEST_VALUE)


def _cut(text: str, start: int, length: int) -> str:
    before, after = "..." if start else "", "..." if len(text) > start + length else ""
    return before + text[start : start + length] + after


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr)


def _code(text: str) -> str:
    """A code span that no text can break out of."""
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _prose(text: str) -> str:
    """Our own sentences quote users' text, which must not turn into HTML, a link or a mention."""
    return re.sub(r"`[^`]*`|[<\[@]", lambda match: match[0] if len(match[0]) > 1 else "\\" + match[0], printable(text))
