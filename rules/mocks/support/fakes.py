"""Turns the fake results that one call may be given into fake Responses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from migrator.rule import ClaimedReads, HoldError
from migrator.rule.calls import is_harmless, retyped
from migrator.rule.edit import Edit, Imported, Part, Removal, rename, replace
from migrator.rule.spec import USAGE_NAMES
from migrator.rule.syntax import Node, assigned_name, comparison_of, is_target, variable_of
from migrator.rule.trace import (
    Box,
    Edge,
    How,
    Instance,
    Use,
    Value,
    constant,
    fixture_decorator,
    node_of,
    own_members,
    results,
    returned_by,
)

from . import fields as kinds
from .fields import CHOICE, MESSAGE, NAMESPACE, Fake, Field, Kind
from .flattening import Flattening, leftovers
from .flow import calls_of, items, places, values
from .objects import Material, Path, assignment, chain_from, holders, material_of, specs_of
from .reading import Needs
from .writing import Write, rebuilt, refilled, runs_of

_TYPES = "openai.types.responses"
_UNKNOWN = "We cannot tell what the fake gives here."
_IMMOVABLE_USAGE = "We cannot move this fake usage."
_READS: dict[Path, str] = {
    (*MESSAGE, "content"): "output_text",
    (*MESSAGE, "parsed"): "output_parsed",
    ("function", "name"): "name",
    ("function", "arguments"): "arguments",
    ("created",): "created_at",
}


class Fakes:
    """A fake may be handed to several mocks. `handed_to` has them all, and `served` those that move with this call."""

    def __init__(self, claimed: ClaimedReads) -> None:
        self.tracer, self.needs = claimed.request.tracer, Needs(claimed)
        self.claimed = {read.base for read in claimed.reads}
        self.edits: list[Edit] = []
        self.handed_to: list[Node] = []
        self.served = set(self.claimed)
        self.has_real_ones = False
        self._seen: set[Value] = set()
        self._writes: dict[Kind, dict[Write, Material]] = defaultdict(dict)
        self._flattened: list[Flattening] = []

    def finish(self) -> list[Edit]:
        for kind in (kinds.COMPLETION, kinds.ONE_CHOICE, kinds.REPLY, kinds.CHUNK, kinds.TOOL_CALL):
            for run in runs_of(self.tracer, list(self._writes[kind])):
                self._refill(kind, run, self._writes[kind][run[0]])
        return self.edits + leftovers(self.tracer, self._flattened)

    def stream(self, value: Value, given: Node) -> None:
        if not (isinstance(value, Node) and value.kind == "FunctionDef"):
            self.each(value, given, kinds.CHUNK)
            return
        for edge in (feed for feed in results(value, value) if isinstance(feed, Edge)):
            for found in values(self.tracer, edge.source):
                (self.each if edge.take else self.one)(found, edge.source, kinds.CHUNK)

    def each(self, value: Value, given: Node, kind: Kind) -> None:
        if isinstance(value, Box):
            for item in items(self.tracer, value):
                self.one(item, given, kind)
        elif constant(value) is not None:
            raise HoldError(given, _UNKNOWN)

    def one(self, value: Value, given: Node, kind: Kind) -> None:
        self._serve(given)
        if value in self._seen or constant(value) is None:
            return
        self._seen.add(value)
        made = node_of(value)
        if made is None or not self.tracer.in_tests(made):
            raise HoldError(given, _UNKNOWN)
        material = Material.REAL if isinstance(value, Box) and made.kind == "Dict" else material_of(self.tracer, made)
        if isinstance(value, Instance):
            self._instance(value.cls, kind)
        elif material in (Material.MOCK, Material.NAMESPACE):
            self._filled(made, kind, material)
        elif material:
            flat = self._flattening(kind, made)
            for name, holder in holders(self.tracer, made).items():
                flat.add((*kind.prefix, name), holder["value"])
            self._rebuild(kind, material, flat)
            if not given.contains(made) and made.kind == "Dict":
                raise HoldError(made, _UNKNOWN)
        elif made is value and made.kind == "Attribute" and made.text == "return_value":
            self.grown(made, kind)
        else:
            raise HoldError(made, _UNKNOWN)

    def _serve(self, given: Node) -> None:
        """The trace of a fake ends at the expression that hands it over, or at the target or dict that takes it."""
        holder = given.parent
        self.served |= {given, *holder.all("target"), *([holder.parent] if holder.kind == "DictElement" else [])}

    def grown(self, root: Node, kind: Kind) -> None:
        self._follow(root, kind, Material.MOCK)

    def _filled(self, made: Node, kind: Kind, material: Material) -> None:
        for name, holder in holders(self.tracer, made).items():
            if holder.kind != "Arg":
                raise HoldError(holder, _UNKNOWN)
            self._write(Write(holder, None, (*kind.prefix, name)), holder, kind, material)
        for spec in (*made.positional, *specs_of(made)):
            if kind is not kinds.COMPLETION or spec.text != "ChatCompletion":
                raise HoldError(spec, "This mock is limited to the fields of a Chat type.")
            self.edits.append(replace(spec, Imported(_TYPES, "Response")))
        self._follow(made, kind, material)

    def _instance(self, cls: Node, kind: Kind) -> None:
        calls = calls_of(self.tracer, cls)
        if any(node.get("annotation") for node in cls.all("body")) and not own_members(cls, "__init__"):
            for call in calls:
                flat = self._flattening(kind, call)
                flat.add_record(kind.prefix, cls, call, {})
                if call.module is cls.module and call["func"].kind == "Name":
                    flat.inlined.append(call["func"])
                self._rebuild(kind, Material.HOME_MADE, flat)
            return
        for statement in cls.all("body"):
            if statement.kind == "Assign":
                name = statement["target"]
                self._write(Write(assignment(name), None, (*kind.prefix, name.text)), name, kind, Material.HOME_MADE)
            elif statement.kind == "FunctionDef" and statement.text == "__init__":
                for read in variable_of(statement["params"]).reads:
                    self._chain(read, kind, Material.HOME_MADE)
            elif statement.is_a("FunctionDef", "ClassDef"):
                raise HoldError(statement, _UNKNOWN)
        if cls.all("bases"):
            raise HoldError(cls, _UNKNOWN)
        for call in calls:
            self._follow(call, kind, Material.HOME_MADE)

    def _write(self, write: Write, name: Node, kind: Kind, material: Material) -> None:
        """`name` spells the last step of the path."""
        path = write.path
        if path[0] == "choices" or (kind is kinds.TOOL_CALL and path[0] in ("id", "type", "function", "custom")):
            self._writes[kind][write] = material
        elif path == ("usage",) and kind is kinds.COMPLETION:
            self._usage(name if name.kind == "Attribute" else write.holder["value"])
        elif path[0] == "usage":
            self._rename_counts(name, path[1:])
        elif path == ("created",):
            self.edits.append(rename(name, "created_at"))

    def _follow(self, start: Node, kind: Kind, material: Material) -> None:
        for use in places(self.tracer, start):
            if not self._is_accounted_for(use):
                self._chain(use.node, kind, material)

    def _is_accounted_for(self, use: Use) -> bool:
        """False for the start of a chain of attributes in a test."""
        node, is_test = use.node, self.tracer.in_tests(use.node)
        if is_test and (edits := retyped(self.tracer, node)) != []:
            if edits is None:
                raise HoldError(node, "Its annotation names a Chat type with no counterpart.")
            self.edits += edits
        function = returned_by(node) if is_test and not use.within else None
        if function and not fixture_decorator(function) and not calls_of(self.tracer, function):
            self.handed_to.append(node)
        is_compared = (compared := comparison_of(node)) and compared.operator in ("Is", "IsNot")
        is_parameter = any(above.role == "decorators" and above.mentions("parametrize") for above in node.ancestors())
        if is_harmless(use) or node in self.claimed or is_compared or is_parameter:
            return True
        if is_test and not use.within and node.parent.kind == "Attribute":
            return False
        if is_test or use.how is How.USED:
            self.handed_to.append(node)
        return True

    def _chain(self, root: Node, kind: Kind, material: Material) -> None:
        end, steps = chain_from(root)
        path = (*kind.prefix, *steps)
        if is_target(end) and material is not Material.REAL:
            self._write(Write(assignment(end), root, path), end, kind, material)
        elif is_target(end):
            raise HoldError(end, "The test changes a real Chat object after building it.")
        elif path in kind.branches and material is Material.MOCK and (alias := assigned_name(end)):
            self.edits.append(Removal(assignment(alias)))
            for store, rest in map(chain_from, variable_of(alias).reached_by(alias)):
                if not is_target(store) or store.parent not in alias.parent.siblings:
                    raise HoldError(store, _UNKNOWN)
                self._write(Write(assignment(store), root, (*path, *rest)), store, kind, material)
        elif known := next((known for known in _READS if path[: len(known)] == known), None):
            for _ in path[len(known) :]:
                end = end["value"]
            self.edits.append(replace(end, root, f".{_READS[known]}"))
        elif path[:1] == ("usage",):
            self._rename_counts(end, path[1:])
        elif path == ("id",) and kind is kinds.TOOL_CALL:
            self.edits.append(rename(end, "call_id"))
        elif not steps or path[0] in ("choices", "function", "type") or end.role == "func":
            raise HoldError(end, "The test also reads its fake in Chat's shape.")

    def _refill(self, kind: Kind, run: list[Write], material: Material) -> None:
        last = run[-1].holder
        flat = self._flattening(kind, last)
        for write in run:
            flat.add(write.path, write.holder["value"])
        if not flat.leaves and kind is not kinds.CHUNK:  # a bare frame, which later statements fill
            self.edits += refilled(run, [])
            return
        is_partial = not any(path[:3] == MESSAGE for path in flat.leaves) or (
            material is Material.MOCK and any((*MESSAGE, name) not in flat.leaves for name in self._must_be_set(flat))
        )
        is_result = kind.branches == kinds.REPLY.branches and ("choices",) not in flat.leaves
        if is_partial and is_result and (self.needs.output or self.needs.status):
            raise HoldError(last, "The test fills this fake in pieces, which must become one `output`.")
        fields = self._fields(kind, material, flat)
        if material is Material.MOCK and last.kind == "Arg" and kind in (kinds.TOOL_CALL, kinds.CHUNK):
            self.edits.append(replace(last.parent["func"], NAMESPACE))  # a mock takes `name` as its own
        self.edits += refilled(run, fields)

    def _must_be_set(self, flat: Flattening) -> set[str]:
        """A mock makes up what is missing, so if the code tests one of these, some other statement sets it."""
        is_cut_off = (*CHOICE, "finish_reason") in flat.leaves or "finish_reason" in self.needs.fields
        return set() if is_cut_off else {"tool_calls"} & self.needs.fields

    def _rebuild(self, kind: Kind, material: Material, flat: Flattening) -> None:
        made, material = flat.at, Material.HOME_MADE if kind is kinds.CHUNK else material
        fields = self._fields(kind, material, flat)
        maker: tuple[Part, ...] = (NAMESPACE,)
        if kind is kinds.COMPLETION:
            names = {"id": "id", "created": "created_at", "model": "model", "service_tier": "service_tier"}
            fields[:0] = [(new, leaf.parts) for old, new in names.items() if (leaf := flat.leaves.get((old,)))]
            if usage := flat.leaves.get(("usage",)):
                fields.append(("usage", usage.parts))
                self._usage(usage.sources[0])
        if material is Material.REAL:
            self.has_real_ones = True
            # Unlike the constructor, this does not ask for fields that the test has no values for.
            name = "ParsedResponse" if (*MESSAGE, "parsed") in flat.leaves else "Response"
            maker = (Imported(_TYPES, name), ".model_construct")
            maker = (Imported(_TYPES, "ResponseFunctionToolCall"),) if kind is kinds.TOOL_CALL else maker
        self.edits.append(rebuilt(made, maker, fields))
        if made.kind != "Dict":
            self._follow(made, kind, Material.REAL)

    def _fields(self, kind: Kind, material: Material, flat: Flattening) -> list[Field]:
        fake = Fake(self.tracer, flat.at, material, flat.leaves, self.needs)
        if calls := fake.given(*MESSAGE, "tool_calls"):
            for source in calls.sources:
                for value in values(self.tracer, source):
                    self.each(value, source, kinds.TOOL_CALL)
        return list(kind.fields(fake))

    def _flattening(self, kind: Kind, at: Node) -> Flattening:
        self._flattened.append(Flattening(self.tracer, kind.branches, at))
        return self._flattened[-1]

    def _usage(self, given: Node) -> None:
        """A usage keeps its form, and only its counts get new names. One that cannot may stay if nothing reads it."""
        self._serve(given)
        try:
            found = (value for value in values(self.tracer, given) if constant(value) is not None)
            self.edits += [edit for value in found for edit in self._new_usage(value, node_of(value) or given)]
        except HoldError:
            if "usage" in self.needs.fields:
                raise

    def _new_usage(self, value: Value, made: Node) -> Iterator[Edit]:
        material = Material.REAL if made.kind == "Dict" else material_of(self.tracer, made)
        if material is not Material.REAL and (self.needs.dumps_usage or not (material or isinstance(value, Instance))):
            raise HoldError(made, _IMMOVABLE_USAGE)
        if material:
            counts = [holder.get("key") or holder for holder in holders(self.tracer, made).values()]
        else:
            counts = [node for node in made.walk() if node.is_a("Name", "Attribute") and is_target(node)]
            if not own_members(made, "__init__"):
                counts += [argument for call in calls_of(self.tracer, made) for argument in call.all("args")]
        if made.kind == "Call":
            counts += [use.node.parent for use in places(self.tracer, made) if not self._is_accounted_for(use)]
            if material is Material.REAL:
                yield replace(made["func"], Imported(_TYPES, "ResponseUsage"), ".model_construct")
        for count in counts:
            yield from _renamed_count(count, count.string or count.text)

    def _rename_counts(self, end: Node, path: Path) -> None:
        """Those in a chain of attributes below `usage`, which ends in `end`."""
        if self.needs.dumps_usage:
            raise HoldError(end, _IMMOVABLE_USAGE)
        for step in reversed(path):
            self.edits += _renamed_count(end, str(step))
            end = end["value"]


def _renamed_count(count: Node, old: str) -> list[Edit]:
    return [rename(count, USAGE_NAMES[old])] if USAGE_NAMES.get(old, old) != old else []
