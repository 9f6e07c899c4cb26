"""What a test does with its stand-in for a method: what it makes it give, and what it asks of it."""

from __future__ import annotations

from msgspec import Struct, field

from migrator.rule import HoldError
from migrator.rule.calls import is_harmless
from migrator.rule.syntax import FUNCTIONS, Node, builtin_call, comparison_of, is_target, variable_of
from migrator.rule.trace import (
    ITEM,
    Box,
    Edge,
    Instance,
    Outside,
    Package,
    Slots,
    Tracer,
    Value,
    constant,
    is_method,
    lineage,
    member,
    modules_named,
    node_of,
    own_nodes,
    results,
)

from .flow import items, places, tests_matching, uses_of_mock, values
from .objects import Material, holders, key_of, material_of
from .patches import Patch, patch_at, patches_in, receivers

_EXACT = (
    "assert_called_with", "assert_called_once_with", "assert_any_call",
    "assert_awaited_with", "assert_awaited_once_with", "assert_any_await",
)  # fmt: skip
_BLIND = (
    "assert_called", "assert_called_once", "assert_not_called", "called", "call_count", "reset_mock",
    "assert_awaited", "assert_awaited_once", "assert_not_awaited", "await_count", "stop",
)  # fmt: skip
_OPAQUE = "We cannot tell what stands in for the call here."


class StandIn(Struct):
    tracer: Tracer
    names: set[str] = field(default_factory=set)  # of the methods that it stands in for
    results: list[tuple[Value, Node]] = field(default_factory=list)  # each with the expression that hands it over
    grown: list[Node] = field(default_factory=list)  # `mock.return_value`, where the mock makes the result itself
    functions: list[Node] = field(default_factory=list)  # they receive the keywords
    keywords: list[Node] = field(default_factory=list)  # expressions that hold the keywords as a dict
    expectations: list[Node] = field(default_factory=list)  # calls that spell out all the keywords
    is_asked: bool = False  # whether the test looks at what it was given
    _seen: set[Node] = field(default_factory=set)

    def patched(self, patch: Patch) -> None:
        if patch.call["func"].text == "spy":
            raise HoldError(patch.call, "This spy lets the call through, and looks at what it gives.")
        if patch.new:
            self.set_to(patch.new)
        else:
            self.configured(patch.call)
        for node in receivers(patch):
            self.handle(node)

    def set_to(self, given: Node) -> None:
        for value in values(self.tracer, given):
            if isinstance(value, Node) and value.kind in FUNCTIONS:
                self.function(value)
            elif isinstance(value, Node) and material_of(self.tracer, value) is Material.MOCK:
                self.configured(value)
                self.handle(value)
            elif not (isinstance(value, Node) and value.kind == "Attribute" and value["value"].text == "completions"):
                raise HoldError(given, _OPAQUE)  # the exception is the method itself, saved to be put back

    def configured(self, call: Node) -> None:
        for name, holder in holders(self.tracer, call).items():
            self.option(name, holder["value"])

    def option(self, name: str, given: Node) -> None:
        if name == "return_value":
            self.results += [(value, given) for value in values(self.tracer, given)]
        elif name == "side_effect":
            for value in values(self.tracer, given):
                if isinstance(value, Node) and value.kind in FUNCTIONS:
                    self.function(value)
                elif isinstance(value, Box):
                    self.results += [(item, given) for item in items(self.tracer, value)]
                else:
                    self.results.append((value, given))
        elif name == "wraps" or "." in name or (name == "new_callable" and not given.text.endswith("Mock")):
            raise HoldError(given, _OPAQUE)

    def function(self, function: Node) -> None:
        if function in self.functions:
            return
        if not self.tracer.in_tests(function):
            raise HoldError(function, "A test puts this function in the call's place.")
        self.functions.append(function)
        self.is_asked |= any(variable_of(node).reads for node in function.all("params") if node.text != "self")
        if own_nodes(function, "Yield"):
            self.results.append((function, function))
            return
        for edge in results(function, function):
            if isinstance(edge, Edge):
                self.option("return_value", edge.source)

    def handle(self, mock: Node) -> None:
        """Read every use of an expression that is the mock."""
        if mock in self._seen:
            return
        self._seen.add(mock)
        for use in uses_of_mock(self.tracer, mock):
            if _is_installed(use.node, self.names):
                continue
            if use.within or use.node.parent.kind != "Attribute":
                raise HoldError(use.node, "The mock goes where we cannot follow.")
            self._member(use.node.parent)

    def _member(self, used: Node) -> None:
        name, call = used.text, used.parent
        self.is_asked |= name not in (*_BLIND, "return_value", "side_effect", "configure_mock")
        if name in ("return_value", "side_effect") and is_target(used):
            self.option(name, used)
        elif name == "return_value":
            self.grown.append(used)
        elif name in _EXACT and used.role == "func":
            self.expectations.append(call)
        elif name in ("assert_has_calls", "assert_has_awaits") and call.positional:
            self._expected_calls(call.positional[0])
        elif name in ("call_args", "await_args"):
            self._recorded(used, (1,))
        elif name in ("call_args_list", "await_args_list"):
            self._recorded(used, (ITEM, 1))
        elif name == "configure_mock" and used.role == "func":
            self.configured(call)
        elif name not in _BLIND:
            raise HoldError(used, f"We cannot move a mock's `{name}`.")

    def _recorded(self, record: Node, within: Slots) -> None:
        """`call_args` is a pair whose second item is the keywords."""
        for use in places(self.tracer, record, within):
            node, parent = use.node, use.node.parent
            if not use.within or len(use.within) > len(within) or use.within[-1] != 1:
                if not use.within and (node.kind == "Subscript" or is_target(node)):
                    self.keywords.append(node)
            elif parent.kind == "Attribute" and parent.text in ("kwargs", "args"):
                if parent.text == "kwargs":
                    self.keywords.append(parent)
            elif compared := comparison_of(node):
                self._expected_calls(compared.other)
            elif not (is_harmless(use) or builtin_call(node, "len", "print")):
                raise HoldError(node, "The record of the mock's calls goes where we cannot follow.")

    def _expected_calls(self, given: Node) -> None:
        for value in values(self.tracer, given):
            expected = items(self.tracer, value) if isinstance(value, Box) else [value]
            for found in expected:
                if isinstance(found, Node) and found.calls("call"):
                    self.expectations.append(found)
                elif constant(found) is not None:
                    raise HoldError(given, "We cannot tell which calls the test expects here.")

    @property
    def replies(self) -> list[tuple[Value, Node]]:
        """The results, without the errors that a `side_effect` raises."""
        return [
            (value, given) for value, given in self.results if not self._is_error(value) and constant(value) is not None
        ]

    def _is_error(self, value: Value) -> bool:
        if isinstance(value, Instance):
            names = [base["value"].text for cls in lineage(self.tracer, value.cls) for base in cls.all("bases")]
        elif isinstance(value, Outside):
            names = [value.name]
        else:
            node = node_of(value)
            names = [(node.get("func") or node).text] if node else []
        return any(name.endswith(("Error", "Exception", "Timeout", "Interrupt")) for name in names)


def stand_in_for(tracer: Tracer, function: Node) -> StandIn:
    """What tests put in the place of one of the project's own functions."""
    name = function.text
    stand_in, home = StandIn(tracer, {name}), function.module.path
    pattern = rf"""[\"'.]{name}(?:[\"']|\s*=(?!=)|\.(?:return_value|side_effect))"""
    for module in tests_matching(tracer, name, pattern, function):
        for patch in patches_in(module):
            if patch.name == name and _may_mean(tracer, patch, function):
                stand_in.patched(patch)
        if not (is_method(function) or module.root.mentions(home.stem)):
            continue
        for node in module.attributes[name]:
            if node["value"].text == "completions":
                continue
            if is_target(node):
                stand_in.set_to(node)
            elif node.parent.kind == "Attribute":
                stand_in.handle(node)
    return stand_in


def _may_mean(tracer: Tracer, patch: Patch, function: Node) -> bool:
    """False where the patched name is plainly something else."""
    dotted = patch.path.rpartition(".")[0]
    if patch.owner:
        owners = tracer.origins(patch.owner) if patch.owner.text != "completions" else []
    else:
        owners = [*modules_named(tracer, dotted, patch.call.module.path)] if "completions" not in dotted else []
    for owner in owners:
        feeds = member(tracer, owner, patch.name, patch.call) if isinstance(owner, Package) else None
        if feeds is None or any(isinstance(feed, Edge) and function in tracer.origins(feed.source) for feed in feeds):
            return feeds is not None or is_method(function)
    return False


def _is_installed(node: Node, names: set[str]) -> bool:
    """Whether the mock is being put in the method's place."""
    if node.kind == "Attribute" and is_target(node):
        return node.text in names
    holder = node.parent
    patch = patch_at(holder.parent) if holder.kind == "Arg" else None
    return (patch is not None and patch.new is node) or key_of(holder) in names
