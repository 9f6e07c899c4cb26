"""Exact pins of the SDK's own dependencies, as `pip freeze` writes them, which may be too old for a newer SDK."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.version import Version

# What each SDK that `fix` may ask for requires, where that is more than the one before did.
_LOWEST = {
    "1.66.0": {
        "anyio": "3.5.0",
        "httpx": "0.23.0",
        "jiter": "0.4.0",
        "pydantic": "1.9.0",
        "typing-extensions": "4.11.0",
    },
    "2.8.0": {"jiter": "0.10.0"},
    "2.41.0": {"typing-extensions": "4.14.0"},
    "3.0.0": {"anyio": "4.10.0", "jiter": "0.16.0", "pydantic": "1.10.13"},
}
# The first branch steps over comments.
_EXACT = re.compile(
    r"""(?m)#[^\r\n]*|(?:^|(?<=["'\r]))[ \t]*([A-Za-z][\w-]*)(?:\[[^\]\r\n]*\])?[ \t]*==[ \t]*(\d+(?:\.\d+)*)"""
    r"""(?=[ \t]*(?:["';#\r]|$))"""
)


class Raise(NamedTuple):
    start: int
    old: str
    new: str
    name: str


def raises_for(text: str, sdk: Version) -> Iterator[Raise]:
    lowest = {name: low for version, needs in _LOWEST.items() if Version(version) <= sdk for name, low in needs.items()}
    for pin in (found for found in _EXACT.finditer(text) if found[1]):
        if (needed := lowest.get(pin[1].lower().replace("_", "-"))) and Version(pin[2]) < Version(needed):
            yield Raise(pin.start(2), pin[2], needed, pin[1])
