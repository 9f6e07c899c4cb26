"""What the SDK's releases need in order to install, from their own metadata."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

# The one release with Responses that lacks `output_text`, and the next.
BROKEN, MENDED = Version("1.99.2"), Version("1.99.3")

# Each release that asks for more than the one before it did.
_NEEDS = {
    "1.54.0": {
        "python": ">=3.8",
        "anyio": ">=3.5.0",
        "distro": ">=1.7.0",
        "httpx": ">=0.23.0",
        "jiter": ">=0.4.0",
        "pydantic": ">=1.9.0",
        "typing-extensions": ">=4.11.0",
    },
    "2.3.0": {"jiter": ">=0.10.0"},
    "2.7.2": {"python": ">=3.9"},
    "2.29.0": {"typing-extensions": ">=4.14.0"},
    "2.49.0": {"python": ">=3.10"},
    # httpx2 takes the place of httpx, and it is httpx2 that needs h11 and idna.
    "3.0.0": {"anyio": ">=4.10.0", "httpx": "", "httpx2": ">=2.7.0", "h11": ">=0.16.0", "idna": ">=3.18"},
    "3.3.1": {"distro": "", "jiter": ">=0.16.0", "pydantic": ">=1.10.13,!=2.0.*,!=2.1.*,!=2.2.*,!=2.3.*"},
    "3.17.0": {"httpx2": ">=2.12.0"},
}
# An exact pin of these can rise by itself. The others are tied to further pins, as pydantic is to pydantic-core.
RAISED_WITH_THE_SDK = ("anyio", "distro", "idna", "jiter", "typing-extensions")


def new_needs(current: Version | None, target: Version) -> dict[str, SpecifierSet]:
    """What `target` asks for, and the version that the project already installs does not."""
    needs: dict[str, str] = {}
    for release, changed in _NEEDS.items():
        if (current is None or current < Version(release)) and Version(release) <= target:
            needs |= changed
    return {name: SpecifierSet(versions) for name, versions in needs.items() if versions}
