"""The definitions that an earlier `fix` put in a file, and which of them new code can rely on."""

import ast
import hashlib
import re
from dataclasses import dataclass
from functools import cache, cached_property

from migrator.edit.lines import below, line_start
from migrator.edit.names import bindings, free_name, is_mentioned
from migrator.engine.adapters.library import defined_names, select
from migrator.spec.adapters import EDITION, generated_spans
from migrator.syntax.module import Module
from migrator.syntax.tree import Node

# The digest of each definition of the first edition, and of each comment in them.
_FIRST_EDITION = frozenset(
    """
    073d0636 08aee78c 08b95e3b 0992c9db 0f1182ed 10b5c25b 1497e64f 1655d64e 182044d1 18c2ff35 1b5f63be 1d94bfe8 1f7a1efb
    23fabc09 25395cdc 28ea25ab 29ede7bb 346433f7 347326cc 351469c4 3676da6b 3977b75a 39e2fcd6 3b08bfa6 3f41bacb 44ad2759
    477548d1 4b72d245 4bef9b8c 4c4a1c65 4cd1fc4f 4da6b4ba 50350258 527c66ba 57bca4c9 58dcde32 5dcbefb3 5f594e1f 5fa05c17
    60320eeb 631b1f29 638c7e8d 66479b6e 6a3217a9 6a4582da 6b92a369 6e0964dc 709ee7b8 71b094c1 73718655 7504e57d 76460b78
    7a0c920d 7a5514b1 7a626c3b 7c3f4b76 7da42093 80830a9c 828b75c0 87be2ef5 8930e756 897abc18 89c60b08 8a5e2c76 8b60042d
    975439bd 9e3b5d74 9e95a3ec 9ee9997a a06c5541 a23674c9 a842f694 aaaeaea0 ac528c44 ae417ee6 ae7cc033 b3807b10 b9706e06
    bb43fcfd bda9e88c bde7ae90 c9bf002f cc2f5a9d ce88a555 cf356b0e d96c8947 dd04120d de0087b9 e1008858 e1067e07 e3df5f49
    e497baed e4a5e948 e63211fc eaed86fa f3286d77 f64b41a0 f866a95a f88cbcf6 f8adb779 fb7a965f fc2ce135
    """.split()  # noqa: SIM905
)
_SUFFIX = re.compile(r"(?<=[^\W_])_+\b")  # what a name gets if the file already uses it


@dataclass
class Copy:
    """A function with its overloads, a class or a constant, under the name that the file has for it."""

    module: Module
    local_name: str
    statements: list[Node]
    is_marked: bool  # whether it stands below this edition's mark

    @property
    def name(self) -> str:
        return self.local_name.rstrip("_")

    @property
    def start(self) -> int:
        return line_start(self.module.source.text, self.statements[0].lo)

    @property
    def end(self) -> int:
        return below(self.statements[-1])

    def contains(self, offset: int) -> bool:
        return self.start <= offset < self.end

    @cached_property
    def digest(self) -> str:
        return digest_of(self.module.source.text[self.start : self.end])

    @property
    def is_unedited_first_edition(self) -> bool:
        is_todays = self.name in defined_names() and self.digest == _todays_digest(self.name)
        return self.digest in _FIRST_EDITION and not (self.is_marked and is_todays)

    @property
    def is_current(self) -> bool:
        """Whether it began as today's definition. What the user has made of it since is meant to count."""
        if self.name not in defined_names():
            return False
        return (self.is_marked and not self.is_unedited_first_edition) or _is_unchanged(self.name)


def copies_in(module: Module) -> dict[str, Copy]:
    """By local name. One that something else shadows is left out."""
    copies: dict[str, Copy] = {}
    for start, end in generated_spans(module.source.text):
        mark = module.source.text.find(EDITION, start, end)
        for top in (top for top in module.root.children if start <= top.start < end):
            for statement in top.all("body") if top.kind == "Try" else [top]:
                if name := _name_of(statement):
                    copy = copies.setdefault(name, Copy(module, name, [], 0 <= mark < statement.start))
                    copy.statements.append(statement)
    return {
        name: copy for name, copy in copies.items() if all(copy.contains(node.start) for node in bindings(module, name))
    }


def reusable_names(module: Module) -> dict[str, str]:
    """The local name of each of today's definitions that a file has."""
    return {copy.name: name for name, copy in copies_in(module).items() if copy.is_current}


def name_in(module: Module, adapter: str) -> str:
    """The name under which a file defines an adapter, or would."""
    return reusable_names(module).get(adapter) or free_name(adapter, lambda name: not is_mentioned(module, name))


def is_first_edition_comment(comment: str) -> bool:
    return _hashed(comment.strip()) in _FIRST_EDITION


def digest_of(code: str) -> str:
    """The same however the code is laid out or quoted, and on any version of Python."""
    try:
        is_indented = code[:1].isspace()
        tree = ast.parse(f"if 1:\n{code}").body[0] if is_indented else ast.parse(code)
    except SyntaxError:  # an edit in newer syntax
        return ""
    return _hashed(repr(_outline(vars(tree)["body"])))


def _outline(value: object, field: str = "") -> object:
    if isinstance(value, ast.Constant) and isinstance(value.value, str):
        if field in ("annotation", "returns"):
            return _outline(_unquoted(value.value))
        return _outline(" ".join(value.value.split()))  # a docstring is indented as the file is
    if isinstance(value, ast.AST):
        fields = [(name, member) for name, member in ast.iter_fields(value) if member not in (None, [])]
        return type(value).__name__, [(name, _outline(member, name)) for name, member in fields]
    if isinstance(value, list):
        return [_outline(member) for member in value]
    return _SUFFIX.sub("", value) if isinstance(value, str) else value


def _unquoted(annotation: str) -> object:
    try:
        return ast.parse(annotation, mode="eval").body
    except SyntaxError:
        return annotation


def _hashed(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:8]


def _name_of(statement: Node) -> str:
    if statement.kind == "Assign" and statement["target"].kind == "Name":
        return statement["target"].text
    return statement.text if statement.is_a("FunctionDef", "ClassDef") else ""


@cache
def _todays_digest(name: str) -> str:
    return next(digest_of(found.code) for found in select([name]).definitions if found.name == name)


def _is_unchanged(name: str) -> bool:
    """Whether a definition, and all that it uses, is still as in the first edition."""
    return all(_todays_digest(found.name) in _FIRST_EDITION for found in select([name]).definitions)
