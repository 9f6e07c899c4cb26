"""A 0.x result could be read both as a dict and as an object. These make all reads of a value use one style."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

from migrator.rule import Hold
from migrator.rule.calls import Requests, ResultWalk, Source, annotations_at, is_display, is_harmless
from migrator.rule.edit import Edit, Layer, Part, Span, Splice, loosely, operand, rename, replace, settle, wrap
from migrator.rule.spec import OLD_FIELDS, Slot
from migrator.rule.syntax import (
    NOT_CONSTANT,
    Field,
    Node,
    builtin_call,
    comparison_of,
    except_clauses,
    field_read,
    is_condition,
    is_target,
    is_tested,
    variable_of,
)
from migrator.rule.trace import Box, Element, How, Unknown, Use, Value, constant, declared, method_call

_MISSING = ("KeyError", "LookupError", "AttributeError", "Exception", "BaseException")
_COPIES = ("to_dict", "to_dict_recursive", "copy")
_DATA_READERS = ("json.", "pickle.", "yaml.", "pandas.")


def membership(node: Node) -> tuple[Node, str, bool] | None:
    """The test, the key, and whether the test is true when the key is there: `"key" in node`, or `hasattr`."""
    if (found := field_read(node)) and found.spelling == "hasattr":
        return found.node, found.name, True
    called = method_call(node)
    keys = called[1] if called and called[0] == "keys" else node
    compared = comparison_of(keys)
    if compared and keys.role == "comparator" and compared.operator in ("In", "NotIn") and compared.other.string:
        return compared.node, compared.other.string, compared.operator == "In"
    return None


def decided(test: Node, truth: bool) -> list[Edit]:
    return settle(test, truth) or [replace(test, str(truth))]


def catches_absence(node: Node, errors: tuple[str, ...] = _MISSING) -> bool:
    """Whether a handler around a read may count on it to fail when the field is missing."""
    types = (clause.get("type") for clause in except_clauses(node))
    return any(found is None or any(part.text in errors for part in found.walk()) for found in types)


def dump(shape: str) -> str:
    """What makes an object the dict that the server sent."""
    aliases = "by_alias=True, " if shape == "moderation" else ""
    return f".model_dump({aliases}exclude_unset=True)"


class Restyle(ABC):
    """`edits` hold only if there are no `obstacles`."""

    gives_objects: ClassVar[bool]

    def __init__(self, requests: Requests, start: Node, slot: Slot) -> None:
        self.requests, self.tracer, self.start = requests, requests.tracer, start
        self.edits: list[Edit] = []
        self.obstacles: list[Unknown] = []
        self._ours: set[Value] = set()
        self.shapes: dict[Node, str] = {}  # of each expression that holds one of the objects
        self._edited: list[Node] = []
        self._walk = ResultWalk[str](
            self.tracer, {}, lambda at, shape: self.claim(at, self.shapes.setdefault(at, shape))
        )
        self.follow(start, slot)
        for node in self._edited:
            if not all(value in self._ours or constant(value) is None for value in self.tracer.origins(node)):
                self.refuse(node, "this may also be a value that stays as it is")

    @abstractmethod
    def claim(self, node: Node, shape: str) -> bool:
        """Deal with the code around an object, if it is a read that this style has a form for."""

    @abstractmethod
    def suits(self, use: Use, shape: str) -> bool:
        """Whether a use that is no such read works as before."""

    def refuse(self, node: Node, why: str) -> bool:
        self.obstacles.append(Unknown(node, why))
        return True

    def edit(self, base: Node, *edits: Edit) -> bool:
        self.edits += edits
        self._edited.append(base)
        return True

    def follow(self, node: Node, slot: Slot) -> None:
        if not slot.shape:
            return
        made = node.get("expression") or node  # what is awaited
        self._ours |= {made, Element(made), Box(made, "dict")}
        for use in self._walk.uses(Source(node, slot.shape, slot.is_list)):
            if use.within and self._is_sorted(use.node, slot):
                continue
            if self.gives_objects and declared(self.tracer, *annotations_at(use.node)).mentions_dict:
                self.refuse(use.node, "it is annotated as a dict")
            elif not is_harmless(use) and not self.suits(use, slot.shape):
                self.refuse(use.node, use.why or "it is used whole")

    def _is_sorted(self, items: Node, slot: Slot) -> bool:
        """The tracer does not see the elements reach a `key` function."""
        called = method_call(items)
        call = called[1] if called and called[0] == "sort" else builtin_call(items, "sorted")
        key = call and call.keyword("key")
        if key and key.kind == "Lambda" and key.get("params"):
            for read in variable_of(key["params"]).reads:
                self._ours.update(self.tracer.origins(read))
                self.follow(read, Slot(slot.shape))
        elif key:
            self.refuse(key, "we cannot tell how this reads the items")
        return key is not None

    def take_default(self, found: Field) -> None:
        """A default such as `[{}]` is no rival to the field where it is never used."""
        displays = found.default.walk() if found.default else ()
        self._ours |= {Box(node, "dict") for node in displays if node.kind == "Dict"}


class AsObjects(Restyle):
    gives_objects = True

    def claim(self, node: Node, shape: str) -> bool:
        fields = OLD_FIELDS[shape]
        if asked := membership(node):
            test, name, is_wanted = asked
            if name in fields and fields[name].is_optional:
                return self.edit(node, loosely(test, node, f".{name}", " is not None" if is_wanted else " is None"))
            is_known = (name in fields or name == "error") and bool(node.dotted)
            return is_known and self.edit(node, *decided(test, (name in fields) == is_wanted))
        if shape == "delta" and is_tested(node):
            return self.refuse(node, "an empty delta is no longer false")
        found = field_read(node)
        if not found or found.name not in fields:
            return False
        slot = fields[found.name]
        if slot.is_optional and not found.default and found.spelling != "get" and catches_absence(node):
            return self.refuse(found.node, "a handler counts on the field to be missing")
        if slot.is_optional and found.default and found.default.constant is not None:
            if slot.shape or found.default.constant != "":
                return self.refuse(found.node, "its default has no short form")
            padding = [] if is_condition(found.node) else [" or ", *operand(found.default)]
            self.edit(node, (loosely if padding else replace)(found.node, node, f".{found.name}", *padding))
        elif found.spelling in ("key", "get"):
            self.take_default(found)
            self.edit(node, replace(found.node, node, f".{found.name}"))
        self.follow(found.node, slot)
        return True

    def suits(self, use: Use, shape: str) -> bool:
        return False


class AsDicts(Restyle):
    gives_objects = False

    def claim(self, node: Node, shape: str) -> bool:
        fields, parent = OLD_FIELDS[shape], node.parent
        found, called = field_read(node), method_call(node)
        if found and found.key and found.spelling == "hasattr":
            return self.edit(node, loosely(found.node, found.key, " in ", node))
        if found and found.spelling == "getattr" and found.key:
            access: list[Part] = (
                [".get(", found.key, ", ", found.default, ")"] if found.default else ["[", found.key, "]"]
            )
            self.edit(node, replace(found.node, node, *access))
        elif called and called[0] in _COPIES:
            self.follow(called[1], Slot(shape))
            if node is self.start:  # a dump is a copy already
                return self.edit(node, replace(called[1], node))
            return called[0] == "copy" or self.edit(node, rename(parent, "copy"))
        elif parent.kind == "Attribute" and parent.text in fields:
            if fields[parent.text].is_optional and catches_absence(node, ("AttributeError",)):
                self.refuse(parent, "a handler counts on the field to be missing")
            self.edit(node, Splice(parent, parent.start, parent.end, (Span(node.lo, node.hi), f'["{parent.text}"]')))
            found = Field(parent, parent.text, "attribute") if not is_target(parent) else None
        elif not found or found.spelling == "attribute":
            return False
        if found:
            self.take_default(found)
            self.follow(found.node, fields.get(found.name, Slot()))
        return True

    def suits(self, use: Use, shape: str) -> bool:
        node, parent = use.node, use.node.parent
        if use.escapes:
            is_listed = bool(use.within) or (parent.kind == "Arg" and parent.parent["func"].text == "append")
            return use.how is How.LOST and is_listed and not self._may_be_read_as_object(shape, node)
        if copy := builtin_call(node, "dict") or (parent.parent if parent.kind == "StarredDictElement" else None):
            self.follow(copy, Slot(shape))
            return True
        if parent.is_in("Call", "args"):
            names = self.tracer.outside_names(parent.parent["func"])
            # The 0.x SDK printed an object as indented JSON, and one in a list by its address.
            is_shown = bool(use.within) and (is_display(self.tracer, parent.parent) or "pprint.pformat" in names)
            is_read = is_shown or any(name.startswith(_DATA_READERS) or name == "len" for name in names)
            return is_read or parent.mark == "**" or self.requests.at(parent.parent) is not None
        if use.within:
            return (called := method_call(node)) is not None and called[0] in ("pop", "remove", "reverse")
        is_flat = not any(slot.shape for slot in OLD_FIELDS[shape].values())
        if called := method_call(node):
            return called[0] in ("keys", "update") or (is_flat and called[0] in ("items", "values", "get", "pop"))
        is_keyed = node.is_in("Subscript", "value") and (is_flat or is_target(parent))
        return is_keyed or node.role == "iter" or comparison_of(node) is not None

    def _may_be_read_as_object(self, shape: str, near: Node) -> bool:
        """For a list that we lose, such as one in a web framework's session: any untraced value may come from it."""
        workspace = self.tracer.workspace
        for name in (*OLD_FIELDS[shape], "to_dict", "to_dict_recursive"):
            modules = workspace.readable(workspace.matching(name, rf"\.\s*{name}\b", near.module.path))
            if modules is None:
                return True
            for read in (read for module in modules for read in module.attributes[name]):
                values = (value for value in self.tracer.origins(read["value"]) if constant(value) is NOT_CONSTANT)
                if any(isinstance(value, Unknown | Element) for value in values):
                    return True
        return False


def restyled(requests: Requests, result: Node, slot: Slot, *, can_dump: bool) -> list[Edit] | Hold:
    """Edits that read a result as objects or, failing that, dump it and read it as dicts. A list is a stream."""
    reads: Restyle = AsObjects(requests, result, slot)
    if reads.obstacles and can_dump:
        reads = AsDicts(requests, result, slot)
        is_awaited, dumped = result.kind == "Await", dump(slot.shape)
        if slot.is_list:
            before, after = f"(chunk{dumped} {'async for' if is_awaited else 'for'} chunk in ", ")"
        else:
            before, after = ("(", f"){dumped}") if is_awaited else ("", dumped)
        reads.edits.append(wrap(result, [before], [after], layer=Layer.DUMP))
    return held(reads.obstacles[0], slot.shape) if reads.obstacles else reads.edits


def held(obstacle: Unknown, shape: str) -> Hold:
    reason = f"In the 0.x SDK a {shape} was both a dict and an object, and {obstacle.why}."
    return Hold(obstacle.node, reason, "Read only the fields that you need.")
