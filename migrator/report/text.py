"""The report for people."""

from collections.abc import Iterable, Iterator

from click import echo, style

from migrator.model.results import Blocker, Finding, Outcome, Place, Severity
from migrator.project.root import display
from migrator.report.excerpt import excerpt, margin
from migrator.report.model import Report, by_reason, where
from migrator.report.terminal import count, printable

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
_MOST_REASONS = 2
_MOST_BLOCKERS = 10


def print_notice(message: str) -> None:
    echo(f"{style('note:', bold=True)} {printable(message)}", err=True)


def print_failures(report: Report) -> None:
    for failure in report.failures:
        place = failure.place
        name = where(place) if place else display(failure.path)
        echo(f"{style('error:', fg='red', bold=True)} {printable(f'{name}: {failure.message}')}", err=True)
        if place:
            rows = excerpt(report.sources.lines(place), place, _gutter(place), "red")
            echo("\n".join([*rows, ""]), err=True)


def print_report(report: Report, *, statistics: bool, err: bool) -> None:
    echo(as_text(report, statistics=statistics), err=err)


def as_text(report: Report, *, statistics: bool) -> str:
    blocks = [_statistics(report)] if statistics else [_finding(report, finding) for finding in report.findings]
    blocks += [_changes(report), _summary(report), _blockers(report), _notes(report), _advice(report)]
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def _gutter(*places: Place) -> int:
    return max(len(str(place.end_line)) for place in places)


def _finding(report: Report, finding: Finding) -> Iterator[str]:
    place, blocker, colour = finding.place, finding.blocker, _COLOURS[finding.severity]
    gutter = _gutter(place, blocker.place if blocker else place)

    def located(at: Place, colour: str, mark: str) -> list[str]:
        arrow = f"{' ' * gutter}{style('-->', fg='blue', bold=True)} {printable(where(at))}"
        return [arrow, *excerpt(report.sources.lines(at), at, gutter, colour, mark)]

    def remark(label: str, colour: str, text: str) -> str:
        return f"{margin(gutter, '=')} {style(f'{label}:', fg=colour, bold=True)} {printable(text)}"

    heading = style(f"{finding.severity}[{finding.code} {finding.rule}]", fg=colour, bold=True)
    yield f"{heading}: {style(printable(finding.message), bold=True)}"
    yield from located(place, colour, "^")
    if finding.outcome is not Outcome.HELD:
        yield remark(f"fix ({finding.outcome})", "green", finding.remedy or "`migrate fix` rewrites this.")
    elif blocker:
        if (blocker.code, blocker.reason) != (finding.code, finding.message):
            yield remark("held", "magenta", f"{blocker.reason} [{blocker.code}]")
        if blocker.place != place:
            yield from located(blocker.place, "magenta", "-")
        yield remark("help", "cyan", blocker.way_forward)
        for way_forward, alike in _by_way_forward(finding.blockers[1:]).items():
            groups = by_reason(alike)
            # One option lifts them all, whereas each edit by hand has to be named.
            shown = groups[:_MOST_REASONS] if all(one.option for one in alike) else groups
            for group in shown:
                yield remark("also held", "magenta", f"{group[0].reason} [{group[0].code}] {_places(group)}")
            if left_out := len(groups) - len(shown):
                yield remark("also held", "magenta", f"For {count(left_out, 'more reason')}, which the JSON lists.")
            yield remark("help", "cyan", way_forward)
    elif finding.remedy:
        yield remark("help", "cyan", finding.remedy)


def _by_way_forward(blockers: Iterable[Blocker]) -> dict[str, list[Blocker]]:
    groups: dict[str, list[Blocker]] = {}
    for blocker in blockers:
        groups.setdefault(blocker.way_forward, []).append(blocker)
    return groups


def _statistics(report: Report) -> Iterator[str]:
    groups = report.by_rule()
    for group in groups:
        first = group[0]
        fixable = sum(finding.outcome is not Outcome.HELD for finding in group)
        name = first.rule.ljust(max(len(each[0].rule) for each in groups))
        code = style(first.code, fg=_COLOURS[first.severity], bold=True)
        yield f"{len(group):>5}  {code}  {name}  {f'{fixable} fixable' if fixable else ''}".rstrip()


def _changes(report: Report) -> Iterator[str]:
    if not report.written:
        return
    for change in report.changes or ():
        yield f"{'Created' if change.before is None else 'Changed'} {printable(display(change.path))}"


def _summary(report: Report) -> Iterator[str]:
    checked = count(report.files_checked, "file")
    problems = " and ".join(count(n, severity) for severity in Severity if (n := report.with_severity(severity)))
    if report.changes:
        fixed = f"{count(len(report.fixed), 'finding')}, changing {count(len(report.changes), 'file')}"
        line = f"Checked {checked}. {'Fixed' if report.written else 'Would fix'} {fixed}"
        line += f" and leaving {problems}." if problems else "."
    elif problems:
        fixable = sum(finding.outcome is not Outcome.HELD for finding in report.findings)
        how_many = "all" if fixable == len(report.findings) else fixable or "none"
        line = f"Checked {checked}. Found {problems}; `migrate fix` resolves {how_many}."
    else:
        line = f"Nothing {'new ' if report.in_baseline else ''}found in {checked}."
    yield style(line, bold=True, fg=None if problems or report.failures or report.unchecked else "green")

    calls = report.calls()
    if total := sum(calls.values()):
        outcomes = ", ".join(f"{number} {outcome}" for outcome, number in calls.items() if number)
        yield f"{count(total, 'Chat Completions call')}: {outcomes}."
    if report.unchecked:
        yield printable(report.unchecked_summary())
    if report.in_baseline:
        yield f"{count(report.in_baseline, 'finding')} in the baseline, not shown."
    if report.failures:
        files = count(len({failure.path for failure in report.failures}), "path")
        yield style(f"The run is incomplete: {files} could not be handled.", fg="red", bold=True)


def _blockers(report: Report) -> Iterator[str]:
    groups = report.blockers()
    if groups:
        yield style("What holds the most calls:", bold=True)
    for group in groups[:_MOST_BLOCKERS]:
        first = group[0]
        yield f"{len(group):>5}  {style(first.code, bold=True)}  {printable(first.reason)}"
        yield f"{'':14}{_places(group)}"
        yield f"{'':14}{printable(first.way_forward)}"
    if rest := groups[_MOST_BLOCKERS:]:
        yield f"{sum(map(len, rest)):>5}  for {count(len(rest), 'other reason')}"


def _places(group: list[Blocker]) -> str:
    others = len({blocker.place for blocker in group}) - 1
    return f"at {printable(where(group[0].place))}" + (f" and {count(others, 'other place')}" if others else "")


def _advice(report: Report) -> Iterator[str]:
    if not report.recipe:
        return
    yield style("The way forward:", bold=True)
    held = len(report.held_calls())
    for number, step in enumerate(report.advice(), 1):
        effect = f"frees {count(held - step.held, 'call')} and leaves {step.held or 'none'} held"
        if step.held == held:
            effect = "frees no call yet, but a later step needs it"
        yield f"{number:>3}. {style(step.option, bold=True)} {effect}."
        yield f"     {step.option.cost}"
        held = step.held
    if held:
        yield f"That leaves {count(held, 'call')} that no option frees. The help beside each says what to edit."
    yield from ("", "To take all of these steps, run:", "", f"    {printable(report.recipe.command)}")
    for file, lines in report.recipe.tables.items():
        yield from ("", f"To keep the options, make this the table in {printable(display(file))}:", "")
        yield from (f"    {line}" for line in lines)


def _notes(report: Report) -> Iterator[str]:
    for note in report.notes:
        yield f"{style('note:', bold=True)} {printable(note)}"
