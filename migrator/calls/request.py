"""A call with all that rules ask about it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from enum import Flag, auto
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from migrator.calls.clients import Client, Make, clients_of, telltales
from migrator.calls.entries import Entries, dict_entries, literals, may_lose
from migrator.calls.prefilter import CHAT_SIGNS
from migrator.calls.sdk import SDK
from migrator.calls.sites import Api, Site, sites_in
from migrator.evidence.checkers import is_type_checked
from migrator.model.options import Option
from migrator.model.settings import Settings, SettingsTree
from migrator.project.requirements.requirements import Requirements
from migrator.project.workspace import Workspace
from migrator.spec.adapters import generated_spans
from migrator.spec.errors import FAILED_REPLY
from migrator.syntax.guards import known_tests
from migrator.syntax.module import Module, variable_of
from migrator.syntax.scopes import frame_of
from migrator.syntax.tree import Node
from migrator.trace.handlers import Handler, handlers_of
from migrator.trace.tracer import Tracer

T = TypeVar("T")


class Trait(Flag):
    """What about a request changes how its result must be read."""

    TOOLS = auto()  # of either kind
    NEW_TOOLS = auto()
    CUSTOM_TOOLS = auto()
    FUNCTIONS = auto()  # the old `functions=`
    CAUGHT = auto()  # something may catch the error of a failed reply
    DICT_LIKE = auto()  # the 0.x SDK's results are also dicts


class Request(Struct, eq=False, dict=True):
    site: Site
    requests: Requests

    @property
    def tracer(self) -> Tracer:
        return self.requests.tracer

    @property
    def settings(self) -> Settings:
        return self.requests.settings_at(self.node)

    @property
    def node(self) -> Node:
        return self.site.node

    @property
    def method(self) -> str:
        return self.site.method.text

    @property
    def parses(self) -> bool:
        """Whether the call is to one of the SDK's helpers, which parse what the model writes."""
        return self.method in ("parse", "stream")

    @cached_property
    def clients(self) -> list[Client]:
        return clients_of(self.tracer, self.site.client)

    @cached_property
    def entries(self) -> Entries:
        return self.site.entries(self.tracer)

    @cached_property
    def is_ours(self) -> bool:
        """Whether this may be a call to OpenAI's SDK at all."""
        if self.site.call and self.site.call.keyword("response_model"):  # instructor
            return False
        if self.tracer.in_tests(self.node) and not self.site.call:
            return False
        makes = {client.make for client in self.clients}
        return Make.SDK in makes or (Make.UNKNOWN in makes and Make.LOOK_ALIKE not in makes)

    def literals(self, key: str) -> list[Any]:
        """The values that a keyword may have, with NOT_CONSTANT for any that is known only at run time."""
        return [found for entry in self.entries.named(key) for found in literals(self.tracer, entry.value)]

    def allows_sdk(self, version: str) -> bool:
        return self.requests.sdk.allows(self.node.module.path, version)

    @property
    def is_type_checked(self) -> bool:
        return is_type_checked(self.tracer, self.node.module)

    def may_set(self, key: str) -> bool:
        return any(value not in (None, False, []) for value in self.literals(key))

    @cached_property
    def streams(self) -> bool | None:
        """None if that is decided at run time."""
        if self.method == "stream" or not self.may_set("stream"):
            return self.method == "stream"
        if not self.always_sets("stream"):
            return None
        return True if all(value is True for value in self.literals("stream")) else self._tested_stream_flag()

    def _tested_stream_flag(self) -> bool | None:
        """The answer of an `if stream:` on the way to the call, for a parameter that keeps its value."""
        flag, *others = (entry.value for entry in self.entries.named("stream"))
        if others or flag.kind != "Name" or frame_of(flag) is not frame_of(self.node):
            return None
        variable = variable_of(flag)
        if [node.kind for node in variable.definitions] != ["Param"]:
            return None
        tests = ((test, answer) for test, answer in known_tests(self.node) if test.kind == "Name")
        return next((answer for test, answer in tests if variable_of(test) is variable), None)

    def always_sets(self, key: str) -> bool:
        """Whether the keyword is in the call itself, or is among the first keys of the one dict that is unpacked."""
        splats = sum(argument.mark == "**" for argument in self.node.all("args"))
        is_plain = len(self.entries.boxes) == splats and not self.entries.gaps
        entries = self.entries.named(key)
        if any(entry.box for entry in entries) and any(may_lose(self.tracer, box, key) for box in self.entries.boxes):
            return False
        return any(entry.box is None or (is_plain and entry.holder.parent is entry.box.node) for entry in entries)

    @cached_property
    def is_async(self) -> bool:
        names = {client.name.startswith("Async") for client in self.clients if client.make is Make.SDK}
        if self.method == "acreate" or self.node.parent.kind == "Await":
            return True
        if len(names) == 1:
            return names.pop()
        places = (use.node.parent for use in self.tracer.uses(self.node))
        return any(node.kind == "Await" or (node.kind == "WithItem" and node.parent.mark == "async") for node in places)

    @property
    def is_pending(self) -> bool:
        """Whether the call gives a coroutine that is awaited somewhere else."""
        return self.is_async and self.method != "stream" and self.node.parent.kind != "Await"

    @cached_property
    def handlers(self) -> list[Handler]:
        inside = handlers_of(self.tracer, self.site.forwarded_at) if self.site.forwarded_at else []
        outside = handlers_of(self.tracer, self.node, is_pending=self.is_pending or self.site.starts_a_job)
        return list(dict.fromkeys([*inside, *outside]))

    def may_be_caught(self, *lineage: str) -> bool:
        return any(handler.catches(lineage) for handler in self.handlers)

    @cached_property
    def traits(self) -> Trait:
        traits = Trait.DICT_LIKE if self.site.api is Api.OLD_CHAT else Trait(0)
        if self.may_set("functions"):
            traits |= Trait.FUNCTIONS | Trait.TOOLS
        if self.may_set("tools"):
            traits |= Trait.TOOLS | Trait.NEW_TOOLS
            if "custom" in self._tool_types():
                traits |= Trait.CUSTOM_TOOLS
        if self.site.api is not Api.RESPONSES and self.may_be_caught(*FAILED_REPLY):
            traits |= Trait.CAUGHT
        return traits

    def _tool_types(self) -> Iterator[Any]:
        for entry in self.entries.named("tools"):
            for tool in self.tracer.origins_or_items(entry.value):
                for kind in dict_entries(self.tracer, [tool], entry.value).named("type"):
                    yield from self.tracer.constants(kind.value)


class Requests:
    """The project's calls, found file by file as they are asked for."""

    def __init__(self, tracer: Tracer, sdk: Requirements) -> None:
        self.tracer, self.sdk = tracer, sdk
        self._by_module: dict[Module, list[Request]] = {}
        self._by_node: dict[Node, Request] = {}
        self._searches: dict[Hashable, Any] = {}
        self._under_way: list[Hashable] = []
        self._resting_on_settings: set[Hashable] = set()

    @classmethod
    def of(cls, workspace: Workspace, effort: float = 1) -> Requests:
        # A client of unknown origin is held anyway, unless the user vouches for it: then evidence against it counts.
        vouching = (settings for settings in workspace.project.settings.all if settings.assume_responses)
        words = dict.fromkeys(word for settings in vouching for word in telltales(settings))
        return cls(Tracer(workspace, SDK, list(words), effort), Requirements(workspace.project))

    def settings_at(self, node: Node) -> Settings:
        self._resting_on_settings.update(self._under_way)
        return self.tracer.workspace.project.settings.of(node.module.path)

    @contextmanager
    def trying(self, options: Collection[Option]) -> Iterator[None]:
        """As if the user had given these options too."""
        project = self.tracer.workspace.project
        own = project.settings
        self._change_settings(own.changed(lambda settings: settings.given(options)))
        try:
            yield
        finally:
            self._change_settings(own)

    def _change_settings(self, settings: SettingsTree) -> None:
        self.tracer.workspace.project.settings = settings
        while self._resting_on_settings:
            self._searches.pop(self._resting_on_settings.pop(), None)

    def starting_in(self, module: Module) -> list[Request]:
        if module not in self._by_module:
            generated = generated_spans(module.source.text)
            sites = sites_in(self.tracer, module) if generated != [(0, module.root.end)] else []
            found = (
                Request(site, self) for site in sites if not any(a <= site.resource.start < b for a, b in generated)
            )
            self._by_module[module] = [request for request in found if request.is_ours]
            self._by_node |= {request.node: request for request in self._by_module[module]}
            self._by_node |= {one.site.partial: one for one in self._by_module[module] if one.site.partial}
        return self._by_module[module]

    @property
    def files_met(self) -> list[Path]:
        """Those in which calls have been found so far."""
        return [module.path for module, found in self._by_module.items() if found]

    def chat_calls(self, near: Path) -> list[Request]:
        """The Chat calls in all files that can exchange values with this one."""
        return self.chat_calls_in(self.tracer.workspace.showing(CHAT_SIGNS.items(), near))

    def chat_calls_in(self, paths: Iterable[Path]) -> list[Request]:
        return [request for request in self.in_files(paths) if request.site.api is not Api.RESPONSES]

    def in_files(self, paths: Iterable[Path]) -> list[Request]:
        return [request for module in self.tracer.workspace.modules(paths) for request in self.starting_in(module)]

    def remember(self, search: Callable[[Requests, Node], T], near: Node) -> T:
        """Run a search of the whole project once for all the files that can exchange values with a node's."""
        key = search, self.tracer.workspace.layout.distribution(near.module.path)
        return self.recall(key, lambda: search(self, near))

    def once(self, work: Callable[..., Iterable[T]], *arguments: Hashable) -> tuple[T, ...]:
        """What `work(requests, *arguments)` gives, without repeats. Calls that share a value ask the same of it."""
        return self.recall((work, *arguments), lambda: tuple(dict.fromkeys(work(self, *arguments))))

    def recall(self, key: Hashable, search: Callable[[], T]) -> T:
        if key not in self._searches:
            self._under_way.append(key)
            try:
                self._searches[key] = search()
            finally:
                self._under_way.pop()
        elif key in self._resting_on_settings:
            self._resting_on_settings.update(self._under_way)
        found: T = self._searches[key]
        return found

    def at(self, call: Node) -> Request | None:
        self.starting_in(call.module)
        return self._by_node.get(call)
