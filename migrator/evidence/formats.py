"""Reads settings from one text file. What cannot be parsed, such as a template, is read line by line."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

Keys = tuple[str | int, ...]

_MOST_ITEMS = 50_000  # YAML's aliases can make a small file endless
_SAMPLE = re.compile(r"[._-](?:example|sample|template|dist|tpl|j2)\b", re.IGNORECASE)
_COMMENT = re.compile(r"(?im)(?:^[ \t]*(?:;|::|rem\b)|(?:^|[ \t])(?:#|//)).*")
_QUOTED = r""""[^"\n]*"|'[^'\n]*'"""
_WORD = rf"""{_QUOTED}|(?:\$\{{\{{.*?\}}\}}|\{{\{{.*?\}}\}}|\$\{{.*?\}}|\$\(.*?\)|[^\s"',;}}\\])+"""


class Stated(NamedTuple):
    value: str
    line: int
    keys: Keys = ()


def real_name(path: Path) -> str:
    """`config.yml` for `config.example.yml` too."""
    return _SAMPLE.sub("", path.name).lower()


def is_dotenv(path: Path) -> bool:
    is_named = bool(re.search(r"(?:^|\.)(?:flask)?env(?:$|[._-])", path.name.lower()))
    return is_named and Path(real_name(path)).suffix not in (".json", ".yml", ".yaml", ".toml", ".sh")


class TextFile:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.suffix = path, Path(real_name(path)).suffix
        self.text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    @cached_property
    def items(self) -> dict[Keys, str] | None:
        """Each scalar of a data file under its keys, the first of which numbers the file's documents."""
        try:
            return dict(_flattened(self.documents()))
        except Exception:  # each parser has errors of its own, and overflows on deep nesting
            return None

    def documents(self) -> list[Any]:
        if self.suffix in (".yml", ".yaml"):
            import yaml

            return list(yaml.load_all(self.text, yaml.BaseLoader))  # builds only strings, lists and dicts
        if self.suffix in (".json", ".jsonl"):
            import json

            documents = self.text.splitlines() if self.suffix == ".jsonl" else [self.text]
            return [json.loads(document) for document in documents if document.strip()]
        if self.suffix == ".toml":
            import tomllib

            return [tomllib.loads(self.text)]
        if self.suffix in (".ini", ".cfg", ".conf"):
            import configparser

            parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#", ";"))
            parser.optionxform = str  # type: ignore[assignment, method-assign]
            parser.read_string(self.text)
            return [{name: dict(section) for name, section in parser.items()}]
        raise ValueError("not a data file")

    def stated(self, keys: Keys, value: str, word: str) -> Stated:
        """Parsers keep no positions, so the line is the first with the value from where the word stands."""
        lines = list(enumerate(_COMMENT.sub("", self.text).split("\n"), 1))
        named = [(number, line) for number, line in lines if word in line] or lines
        nearby = (*named, *lines[named[0][0] :])
        return Stated(value, next((number for number, line in nearby if value in line), named[0][0]), keys)

    def variable(self, name: str) -> Iterator[Stated]:
        """What the file gives an environment variable or, if the name starts with `--`, an option."""
        if is_dotenv(self.path):
            yield from self._dotenv(name)
        elif self.items is None:
            yield from self._lines(name)
        else:
            for keys, value in self.items.items():
                for found in self._given_by(keys, value, name):
                    yield self.stated(keys, found, name)

    def _dotenv(self, name: str) -> Iterator[Stated]:
        from dotenv.parser import parse_stream

        for binding in reversed(list(parse_stream(io.StringIO(self.text)))):
            if binding.key and binding.key.upper() == name.upper():
                text = binding.original.string
                blank_lines = text[: len(text) - len(text.lstrip())].count("\n")
                yield Stated(binding.value or "", binding.original.line + blank_lines)
                return  # the last one wins

    def _given_by(self, keys: Keys, value: str, name: str) -> Iterator[str]:
        items = self.items or {}
        if keys[-1] == name:
            yield value
        elif value == name and keys[-1] in ("name", "key", "Name"):  # as in Kubernetes
            yield items.get((*keys[:-1], "value"), "") or items.get((*keys[:-1], "Value"), "")
            if key := items.get((*keys[:-1], "valueFrom", "configMapKeyRef", "key")):
                yield f"${{{key}}}"
        elif value == name and name.startswith("--") and isinstance(keys[-1], int):
            yield items.get((*keys[:-1], keys[-1] + 1), "")
        elif name in value:  # an item of compose's list, or a command
            yield from (_unquoted(found[1]) for found in _assignments(value, name, _WORD))

    def _lines(self, name: str) -> Iterator[Stated]:
        text = self.text
        if self.suffix == ".md":  # only its code blocks
            pieces = enumerate(text.split("```"))
            text = "".join(piece if number % 2 else "\n" * piece.count("\n") for number, piece in pieces)
        is_bicep = self.suffix in (".bicep", ".bicepparam")
        for found in _assignments(text, name, r".+" if is_bicep else _WORD):
            line = found.string.count("\n", 0, found.start(1)) + 1
            for value in _bicep_values(found[1]) if is_bicep else [_unquoted(found[1])]:
                yield Stated(value, line)


def _flattened(documents: list[Any]) -> Iterator[tuple[Keys, str]]:
    waiting: list[tuple[Keys, Any]] = [((), documents)]
    for keys, value in waiting:
        if len(waiting) > _MOST_ITEMS:
            raise ValueError("too many items")
        if isinstance(value, dict):
            waiting += [(keys if key == "<<" else (*keys, key), item) for key, item in value.items()]
        elif isinstance(value, list):
            waiting += [((*keys, index), item) for index, item in enumerate(value)]
    # In reverse, so that a key wins over the one that `<<` merges in from further down.
    return ((keys, str(value)) for keys, value in reversed(waiting) if not isinstance(value, dict | list | None))


def _assignments(text: str, name: str, value: str) -> Iterator[re.Match[str]]:
    """The ways in which shells, Dockerfiles, Bicep, Terraform and templates set a name."""
    word = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
    forms = [
        rf"""{word}["']?(?: string| int)?(?:[ \t]+[:?]?=[ \t]*|:[-=]|=|:[ \t]*)""",
        rf"""{word}["']?,?\s+["']?value["']?[ \t]*[:=][ \t]*""",
        rf"{word}[ \t]+" if name.startswith("--") else rf"\b(?:ENV|setx|setenv)[ \t]+{word}[ \t]+",
    ]
    return re.finditer(rf"(?:{'|'.join(forms)})({value})", _COMMENT.sub("", text))


def _unquoted(word: str) -> str:
    return word[1:-1] if word[0] in "'\"" else word


def _bicep_values(expression: str) -> Iterator[str]:
    """The literals and names that an expression may give, which are those after any condition."""
    tokens = re.findall(rf"{_QUOTED}|[\w.]+|[?}}]", expression)
    tokens = tokens[: tokens.index("}")] if "}" in tokens else tokens
    for token in tokens[tokens.index("?") + 1 :] if "?" in tokens else tokens:
        if token.isidentifier():
            yield f"${{{token}}}"
        elif token[0] in "'\"" or token[0].isdigit():
            yield _unquoted(token)
