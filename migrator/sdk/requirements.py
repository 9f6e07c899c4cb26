"""Whether migrated code can count on an SDK version, and the edits that see to it."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from packaging.version import Version

from migrator.discover.project import Project
from migrator.discover.root import display
from migrator.results import Blocker, Change, Failure, Place
from migrator.sdk.companions import Raise, raises_for
from migrator.sdk.manifests import Manifests
from migrator.sdk.pins import Pin, Upkeep, spell
from migrator.settings import Settings

CODE = "RM103"


class Requirements:
    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self._settings = settings
        self._manifests = Manifests(project)

    def lowest(self, path: Path) -> str | None:
        """The lowest SDK version that the file's manifests name, if any sets a bound."""
        bounds = [bound for pin in self._pins(path) if (bound := pin.range.lowest)]
        return str(min(bounds)) if bounds else None

    def obstacle(self, path: Path, floor: str) -> Blocker | None:
        """Why code in this file cannot count on SDK `floor`."""
        for failure in self._manifests.governing(path):
            if isinstance(failure, Failure):
                place = failure.place or Place(failure.path, None, 1, 1, 1, 1)
                reason = f"The SDK version is unknown, as this file cannot be read. {failure.message}"
                return Blocker(place, CODE, reason, "Repair the file.")
        # The pin that a person wrote explains more than the lock made from it.
        pins = sorted(self._pins(path), key=lambda pin: pin.upkeep.value)
        return next(filter(None, (self._blocker(pin, Version(floor)) for pin in pins)), None)

    def raise_to(self, floors: Mapping[Path, str]) -> tuple[list[Change], list[str]]:
        """The manifests' changes for migrated files that need these versions, and notes for the summary."""
        needs: dict[Pin, Version] = {}
        for path, floor in sorted(floors.items(), key=lambda item: Version(item[1])):
            needs |= dict.fromkeys(self._pins(path), Version(floor))
        low = sorted((pin for pin in needs if not pin.range.guarantees(needs[pin])), key=lambda pin: pin.place)
        edited = [pin for pin in low if self._is_editable(pin)]
        notes = [_edit_note(pin, needs[pin]) if pin in edited else _reminder(pin, needs[pin]) for pin in low]
        for pin in edited:
            for _, old, new, name in raises_for(pin.source.text, needs[pin]):
                notes.append(
                    f"{display(pin.place.path)}: `{name}=={old}` becomes `{name}=={new}`, which that SDK needs."
                )

        for path in floors:  # a lock records the requirement that it was made from
            if any(pin in edited for pin in self._pins(path)):
                stale = (pin for pin in self._pins(path) if pin.upkeep is Upkeep.GENERATED and pin not in low)
                notes += [f"Regenerate {display(pin.place.path)}, as the openai requirement changes." for pin in stale]
        if unpinned := [Version(floor) for path, floor in floors.items() if not self._pins(path)]:
            notes.append(
                f"The migrated code needs openai>={max(unpinned)}. No manifest asks for it: check your install."
            )
        return _changes({pin: needs[pin] for pin in edited}), list(dict.fromkeys(notes))

    def _pins(self, path: Path) -> list[Pin]:
        return [pin for pin in self._manifests.governing(path) if isinstance(pin, Pin)]

    def _is_editable(self, pin: Pin) -> bool:
        return pin.upkeep is Upkeep.EDITED and self._project.covers(pin.place.path)

    def _blocker(self, pin: Pin, floor: Version) -> Blocker | None:
        if pin.range.guarantees(floor) or pin.range.text.strip() in ("", "*"):
            return None
        target, name = pin.range.target(floor), display(pin.place.path)
        need = f"The migrated code needs openai {target}"
        if not self._settings.upgrade_sdk:
            if pin.upkeep is Upkeep.BY_HAND and not pin.range.reaches(target):
                reason = f"{need}, and `{pin}` is a pin that fix does not edit."
                return Blocker(
                    pin.place, CODE, reason, "Raise it by hand, or pass --upgrade-sdk and raise it afterwards."
                )
            if barrier := pin.range.barrier(floor):
                reason = f"{need}, and raising `{pin}` crosses {barrier}."
                return Blocker(pin.place, CODE, reason, "Pass --upgrade-sdk to allow it.")
        if pin.upkeep is Upkeep.EDITED and not self._is_editable(pin):
            if self._settings.excludes(pin.place.path):
                return Blocker(pin.place, CODE, f"{need}, and {name} is excluded.", f"Raise `{pin}` by hand.")
            return Blocker(
                pin.place, CODE, f"{need}, and {name} is outside the paths given.", f"Add {name} to the paths."
            )
        return None


def _edit_note(pin: Pin, floor: Version) -> str:
    return f"{display(pin.place.path)}: `{pin}` becomes `{spell(pin.range.raised(floor))}`. Reinstall after the fix."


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
        raises = [Raise(pin.start, pin.range.text, pin.range.raised(floors[pin]), "openai") for pin in pins]
        raises += raises_for(text, max(floors[pin] for pin in pins))
        for start, old, new, _ in sorted(raises, reverse=True):
            text = text[:start] + new + text[start + len(old) :]
        changes.append(Change(source.path, source.data, source.encode(text)))
    return changes
