"""Source lines with a range underlined."""

from click import style

from migrator.model.results import Place
from migrator.report.terminal import printable, width

_MOST_LINES = 4
_MOST_COLUMNS = 140
_LEAD_IN = 40


def margin(gutter: int, mark: str = "|", label: object = "") -> str:
    return style(f"{label!s:>{gutter}} {mark}", fg="blue", bold=True)


def excerpt(lines: list[str], place: Place, gutter: int, colour: str, mark: str = "^") -> list[str]:
    """Only the range's own lines are shown: a neighbour may hold a key, and CI logs are often public."""
    own = lines[place.line - 1 : place.end_line]
    if not own:
        return []
    first = own[0]
    start = place.column - 1
    end = place.end_column - 1 if len(own) == 1 else len(first)
    left = start - _LEAD_IN if start > _MOST_COLUMNS - _LEAD_IN else 0
    cut = "..." if left else ""
    indent = width(cut + _shown(first[left:start]))
    underline = mark * max(1, width(_shown(first[start : min(end, left + _MOST_COLUMNS)])))

    rows = [margin(gutter), f"{margin(gutter, label=place.line)} {cut}{_clipped(first[left:])}"]
    rows.append(f"{margin(gutter)} {' ' * indent}{style(underline, fg=colour, bold=True)}")
    for number, line in enumerate(own[1:_MOST_LINES], place.line + 1):
        rows.append(f"{margin(gutter, label=number)} {_clipped(line)}".rstrip())
    if len(own) > _MOST_LINES:
        rows.append(f"{margin(gutter)} ...")
    return rows


def _shown(text: str) -> str:
    return printable(text.replace("\t", "    "))


def _clipped(line: str) -> str:
    return _shown(line[:_MOST_COLUMNS]) + ("..." if len(line) > _MOST_COLUMNS else "")
