"""Whether migrated code can count on an SDK version, and the edits that see to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from migrator.model.options import Option
from migrator.model.results import Blocker, Change, Failure, Place
from migrator.project.files import OUTSIDE_THE_PATHS, Project
from migrator.project.requirements.manifests import Manifests
from migrator.project.requirements.pins import Pin, Upkeep, spell
from migrator.project.requirements.versions import Range
from migrator.project.root import display
from migrator.spec.releases import RAISED_WITH_THE_SDK, new_needs

CODE = "RM103"


class Requirements:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._manifests = Manifests(project)

    def lowest(self, path: Path) -> str | None:
        """The lowest SDK version that the file's manifests name, if any sets a bound."""
        bounds = [bound for pin in self.pins(path) if (bound := pin.range.lowest)]
        return str(min(bounds)) if bounds else None

    def allows(self, path: Path, version: str) -> bool:
        """Whether the project already counts on this SDK version, or names none and can install it."""
        if lowest := self.lowest(path):
            return Version(lowest) >= Version(version)
        return not any(self._conflicts(path, Version(version)))

    def below(self, path: Path, version: str) -> list[Pin]:
        """The pins that rule out this SDK version and all later ones, unless another pin asks for one of those."""
        pins = self.pins(path)
        if any(pin.range.lowest and pin.range.lowest >= Version(version) for pin in pins):
            return []
        return [pin for pin in pins if not pin.range.reaches(Version(version))]

    def is_beyond(self, path: Path, version: str) -> bool:
        """Whether some manifest or lock names a later SDK than this."""
        return any(pin.range.lowest and pin.range.lowest > Version(version) for pin in self.pins(path))

    def others(self, path: Path, names: tuple[str, ...]) -> list[Pin]:
        """The pins of other packages in the environment that runs a file."""
        return self._manifests.beside_the_sdk(path, names)

    def obstacle(self, path: Path, floor: str) -> Blocker | None:
        """Why code in this file cannot count on SDK `floor`."""
        for failure in self._manifests.governing(path):
            if isinstance(failure, Failure):
                place = failure.place or Place(failure.path, None, 1, 1, 1, 1)
                reason = f"The SDK version is unknown, as this file cannot be read. {failure.message}"
                return Blocker(place, CODE, reason, "Repair the file.")
        # The pin that a person wrote explains more than the lock made from it.
        pins = sorted(self.pins(path), key=lambda pin: pin.upkeep.value)
        if blocker := next(filter(None, (self._blocker(pin, Version(floor), path) for pin in pins)), None):
            return blocker
        for pin, needed in self._conflicts(path, Version(floor)):
            if not self._may_rise(pin, needed, path):
                reason = f"The migrated code needs openai {floor}, which needs {pin.name}{needed}, and this is `{pin}`."
                return Blocker(pin.place, CODE, reason, f"Raise `{pin}` first.")
        return None

    def _conflicts(self, path: Path, floor: Version) -> Iterator[tuple[Pin, SpecifierSet]]:
        """The pins that would keep this SDK from installing, each with what the SDK needs."""
        current = [pin.range.lowest for pin in self.pins(path) if pin.range.lowest]
        needs = new_needs(min(current, default=None), floor)
        if not needs:
            return
        for pin in self.others(path, tuple(needs)):
            needed = needs[pin.name]
            if pin.name == "python":  # uv and Poetry resolve for every version that the project allows
                conflicts = pin.range.lowest is not None and pin.range.lowest not in needed
            else:
                conflicts = pin.upkeep is not Upkeep.GENERATED and not pin.range.overlaps(needed)
            if conflicts:
                yield pin, needed

    def _may_rise(self, pin: Pin, needed: SpecifierSet, path: Path) -> bool:
        """Whether `fix` raises the pin with the SDK, or the user has said that they will."""
        if pin.name not in RAISED_WITH_THE_SDK or not pin.range.is_exact or pin.range.barrier(_lowest(needed)):
            return False
        return self._is_editable(pin) or (pin.upkeep is Upkeep.BY_HAND and self._project.settings.of(path).upgrade_sdk)

    def raise_to(self, floors: Mapping[Path, str]) -> tuple[list[Change], list[str]]:
        """The manifests' changes for migrated files that need these versions, and notes for the summary."""
        needs: dict[Pin, Version] = {}
        for path, floor in sorted(floors.items(), key=lambda item: Version(item[1])):
            needs |= dict.fromkeys(self.pins(path), Version(floor))
        low = sorted((pin for pin in needs if not pin.range.guarantees(needs[pin])), key=lambda pin: pin.place)
        edited = [pin for pin in low if self._is_editable(pin)]
        notes = [_edit_note(pin, needs[pin]) if pin in edited else _reminder(pin, needs[pin]) for pin in low]
        raised = {pin: needs[pin] for pin in edited}
        companions: dict[Pin, Version] = {}
        for path, floor in sorted(floors.items(), key=lambda item: Version(item[1])):
            for pin, needed in self._conflicts(path, Version(floor)):
                if self._may_rise(pin, needed, path) and self._is_editable(pin):
                    companions[pin] = _lowest(needed)
                else:
                    notes.append(f"Update {display(pin.place.path)}: it has `{pin}`, and that SDK needs {needed}.")
        notes += [f"{_becomes(pin, version)}, which that SDK needs." for pin, version in companions.items()]

        for path in floors:  # a lock records the requirement that it was made from
            if any(pin in edited for pin in self.pins(path)):
                stale = (pin for pin in self.pins(path) if pin.upkeep is Upkeep.GENERATED and pin not in low)
                notes += [f"Regenerate {display(pin.place.path)}, as the openai requirement changes." for pin in stale]
        if unpinned := [Version(floor) for path, floor in floors.items() if not self.pins(path)]:
            notes.append(
                f"The migrated code needs openai>={max(unpinned)}. No manifest asks for it: check your install."
            )
        return _changes(raised | companions), list(dict.fromkeys(notes))

    def pins(self, path: Path) -> list[Pin]:
        return [pin for pin in self._manifests.governing(path) if isinstance(pin, Pin)]

    def _is_editable(self, pin: Pin) -> bool:
        return pin.upkeep is Upkeep.EDITED and self._project.covers(pin.place.path)

    def _blocker(self, pin: Pin, floor: Version, path: Path) -> Blocker | None:
        may_upgrade = self._project.settings.of(path).upgrade_sdk
        if pin.is_commit and not may_upgrade:
            reason = f"The migrated code needs openai {floor}, and this pins a commit whose version is unknown."
            way_forward = "Pin a release, or pass --upgrade-sdk and raise it afterwards."
            return Blocker(pin.place, CODE, reason, way_forward, Option.UPGRADE_SDK)
        if pin.range.guarantees(floor) or pin.range.text.strip() in ("", "*"):
            return None
        target, name = pin.range.target(floor), display(pin.place.path)
        need = f"The migrated code needs openai {target}"
        if not may_upgrade:
            if pin.upkeep is Upkeep.BY_HAND and not pin.range.reaches(target):
                reason = f"{need}, and `{pin}` is a pin that fix does not edit."
                way_forward = "Raise it by hand, or pass --upgrade-sdk and raise it afterwards."
                return Blocker(pin.place, CODE, reason, way_forward, Option.UPGRADE_SDK)
            if barrier := pin.range.barrier(floor):
                reason = f"{need}, and raising `{pin}` crosses {barrier}."
                return Blocker(pin.place, CODE, reason, "Pass --upgrade-sdk to allow it.", Option.UPGRADE_SDK)
        if pin.upkeep is Upkeep.EDITED and (closed := self._project.barrier(pin.place.path)):
            way_forward = f"Add {name} to the paths." if closed == OUTSIDE_THE_PATHS else f"Raise `{pin}` by hand."
            return Blocker(pin.place, CODE, f"{need}, and {name} is {closed.reason}.", way_forward)
        return None


def _lowest(needed: SpecifierSet) -> Version:
    return Range(str(needed)).lowest or Version("0")


def _becomes(pin: Pin, floor: Version) -> str:
    return f"{display(pin.place.path)}: `{pin}` becomes `{spell(pin.name, pin.range.raised(floor))}`"


def _edit_note(pin: Pin, floor: Version) -> str:
    return f"{_becomes(pin, floor)}. Reinstall after the fix."


def _reminder(pin: Pin, floor: Version) -> str:
    verb = "Regenerate" if pin.upkeep is Upkeep.GENERATED else "Update"
    need = f"openai>={pin.range.target(floor)}"
    return f"{verb} {display(pin.place.path)}: it has `{pin}`, and the migrated code needs {need}."


def _changes(floors: Mapping[Pin, Version]) -> list[Change]:
    by_file = defaultdict(list)
    for pin in floors:
        by_file[pin.source].append(pin)
    changes = []
    for source, pins in by_file.items():
        text = source.text
        for pin in sorted(pins, key=lambda pin: pin.start, reverse=True):
            text = text[: pin.start] + pin.range.raised(floors[pin]) + text[pin.start + len(pin.range.text) :]
        changes.append(Change(source.path, source.data, source.encode(text)))
    return changes
