"""What a file imports. It is read from the text, so that following a project's imports parses nothing."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from migrator.syntax.tree import Node

_CONTINUATION = re.compile(r"\\(?:\r\n?|\n)")
_IMPORTED = re.compile(r"import\b[ \t]*(\([^)]*\)?|[\w.,* \t]*)")
# It may also begin a string, as for `exec`, or follow the byte-order mark of a file that does not decode.
_STATEMENT = re.compile(rf"""(?:\A|[\r\n;:"']|\xef\xbb\xbf)[ \t\f]*+(?:from\b([\w. \t]+?))?\b{_IMPORTED.pattern}""")
_CLAUSE = re.compile(r"([\w.]+|\*)(?:\s+as\s+(\w+))?")


class Import(NamedTuple):
    """`from module import name as alias` or, without a name, `import module as alias`."""

    module: str
    name: str = ""
    alias: str = ""

    @classmethod
    def of(cls, node: Node) -> Import:
        """What an ImportAlias or ImportStar imports."""
        origin = node.parent.text + "".join(name.dotted for name in node.parent.all("module"))
        if node.kind == "ImportStar":
            return cls(origin, "*")
        name, alias = node["name"].dotted, "".join(found.text for found in node.all("asname"))
        return cls(origin, name, alias) if origin else cls(name, "", alias)

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def level(self) -> int:
        """The number of dots that a relative import starts with."""
        return len(self.module) - len(self.module.lstrip("."))

    @property
    def dotted(self) -> str:
        return f"{self.module.removesuffix('.')}.{self.name}" if self.name else self.module

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.package

    def called(self, name: str) -> Import:
        return self._replace(alias="" if name == (self.name or self.module) else name)


@lru_cache(maxsize=4096)
def read_imports(code: str) -> list[Import]:
    """Those at any depth of some code that has no comments or docstrings."""
    found = []
    for origin, clauses in _STATEMENT.findall(_CONTINUATION.sub(" ", code)):
        module = "".join(origin.split())
        for name, alias in _CLAUSE.findall(clauses):
            found.append(Import(module, name, alias) if module else Import(name, "", alias))
    return found


@lru_cache(maxsize=4096)
def imported_names(code: str) -> set[str]:
    """The words that follow an `import`. It is far quicker than reading the imports."""
    return set(re.findall(r"\w+", " ".join(_IMPORTED.findall(_CONTINUATION.sub(" ", code)))))


def without_imports(code: str) -> str:
    return _STATEMENT.sub("\n", code)
