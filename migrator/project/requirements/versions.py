"""Version ranges as pip, Poetry and conda spell them, and the smallest edit that raises one."""

import re

from msgspec import Struct
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from migrator.spec.releases import BROKEN, MENDED

_CLAUSE = re.compile(r"(?P<operator>===?|~=|!=|[<>]=?|[~^=]|)(?P<gap>[ \t]*)v?(?P<version>\d[\w.*+!]*)")


class Range(Struct, frozen=True):
    """`text` is what follows the package's name. Raises ValueError if it is no range."""

    text: str

    def __post_init__(self) -> None:
        self._alternatives()

    def _alternatives(self) -> list[SpecifierSet]:
        return [SpecifierSet(",".join(map(_standard, _CLAUSE.finditer(part)))) for part in re.split(r"\|+", self.text)]

    @property
    def lowest(self) -> Version | None:
        bounds = [_lower_bound(alternative) for alternative in self._alternatives()]
        return None if None in bounds else min(filter(None, bounds))

    def _contains(self, version: Version) -> bool:
        return any(version in alternative for alternative in self._alternatives())

    @property
    def _ends_on_broken_release(self) -> bool:
        return self._contains(BROKEN) and not self.reaches(MENDED)

    def target(self, floor: Version) -> Version:
        """The lowest version worth asking for."""
        version = max(floor, self.lowest or floor)
        return MENDED if version == BROKEN else version

    def guarantees(self, floor: Version) -> bool:
        return self.lowest == self.target(floor) and not self._ends_on_broken_release

    def reaches(self, version: Version) -> bool:
        """Whether the range holds this version or a later one."""
        return self.overlaps(SpecifierSet(f">={version}"))

    def overlaps(self, versions: SpecifierSet) -> bool:
        return any(not (alternative & versions).is_unsatisfiable() for alternative in self._alternatives())

    @property
    def is_exact(self) -> bool:
        clause = _CLAUSE.fullmatch(self.text.strip())
        return clause is not None and clause["operator"] in ("==", "") and not self.text.endswith("*")

    def barrier(self, floor: Version) -> str | None:
        """What raising the range would cross, if that takes the user's consent."""
        target = self.target(floor)
        if self.reaches(target):
            return None
        if self.lowest and self.lowest.major < target.major:
            return "a major version"
        return "an upper bound" if any(_caps(clause, target) for clause in _CLAUSE.finditer(self.text)) else None

    def raised(self, floor: Version) -> str:
        target = self.target(floor)
        comma = ", " if ", " in self.text else ","
        text = _CLAUSE.sub(lambda clause: _raise_clause(clause, target), self.text)
        lowest = Range(text).lowest
        if not _CLAUSE.search(text):
            return f">={target}"
        if lowest is None:
            text = f">={target}{comma}{text}"
        elif lowest < target:
            text = f"{text}{comma}>={target}"
        return f"{text}{comma}!={BROKEN}" if Range(text)._ends_on_broken_release else text


def _standard(clause: re.Match[str]) -> str:
    operator, version = clause["operator"], clause["version"]
    if operator in ("^", "~"):
        release = Version(version).release
        first_nonzero = next((index for index, part in enumerate(release) if part), len(release) - 1)
        return f">={version},=={_dotted(release[: first_nonzero + 1 if operator == '^' else 2])}.*"
    if operator == "=":  # conda's, which takes any version that begins so
        return f"=={version.removesuffix('*').removesuffix('.')}.*"
    if operator in ("", "==="):
        return f"=={version}"
    return operator + (version if operator in ("==", "!=") else version.removesuffix(".*"))


def _lower_bound(specifiers: SpecifierSet) -> Version | None:
    bounds = (each.version for each in specifiers if each.operator in ("==", "~=", ">=", ">"))
    return max((Version(bound.removesuffix(".*")) for bound in bounds), default=None)


def _caps(clause: re.Match[str], target: Version) -> bool:
    return clause["operator"] in ("<", "<=", "!=") and target not in SpecifierSet(_standard(clause))


def _raise_clause(clause: re.Match[str], target: Version) -> str:
    operator, gap, version = clause["operator"], clause["gap"], clause["version"]
    if operator in ("<", "<="):
        return f"<{gap}{target.major + 1}" if _caps(clause, target) else clause[0]
    current = Version(version.removesuffix(".*"))
    if operator == "!=" or current >= target:
        return clause[0]
    if operator in (">", ">="):
        return f">={gap}{target}"
    # With these, the number of parts says how far the range runs.
    if operator in ("~", "~=") or version.endswith("*"):
        same_parts = _dotted((*target.release, 0, 0)[: len(current.release)])
        return operator + gap + same_parts + (".*" if version.endswith("*") else "")
    return f"{operator}{gap}{target}"


def _dotted(release: tuple[int, ...]) -> str:
    return ".".join(map(str, release))
