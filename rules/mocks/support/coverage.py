"""Which calls a test may run, and which of those a mock stands in for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from migrator.rule.calls import CHAT_SIGNS, Api, Client, Make, Request, Requests, clients_of, sites_in
from migrator.rule.syntax import Node, frame_of, is_script_only
from migrator.rule.trace import Cause, Edge, Package, Unknown, fixture_decorator, member, modules_named

from .flow import tests_matching, values
from .objects import is_mock
from .patches import patch_at
from .sites import MockSite

_NAMED_IN_STRING = re.compile(r"""["']([\w/-]+\.py|\w+(?:[.:]\w+)+)["']|(?:import_module|run_module)\(["'](\w+)""")
_LOADERS = ("spec_from_file_location", "run_path", "from_file", "SourceFileLoader", "import_module")


class Coverage:
    def __init__(self, requests: Requests) -> None:
        self.requests, self.tracer, self.workspace = requests, requests.tracer, requests.tracer.workspace
        self._imports: dict[Path, set[Path]] = {}
        self._run_with = cache(self._find_calls_run)
        self._runners_of = cache(self._find_runners)
        self._calls_in = cache(self._find_calls)

    def covered_by(self, site: MockSite) -> list[Request]:
        """Look-alikes' calls are among them, since those need the mock as it is."""
        methods = site.stand_in.names
        if site.needs_real_client and not any(client.make is Make.SDK for client in self.real_clients(site)):
            return []
        if site.sdk_class or site.is_old:
            calls = self.requests.chat_calls(site.node.module.path)
            calls = [call for call in calls if (call.site.api is Api.OLD_CHAT) == site.is_old]
            return [call for call in calls if site.is_old or _may_use(call, site.sdk_class, methods)]
        calls = self.run_with(site.node) or self._loaded_by_name(site.node)
        if known := self.real_clients(site):
            calls = [call for call in calls if any(_may_be(client, known) for client in call.clients)]
        calls = [call for call in calls if call.site.api is Api.CHAT]
        return [call for call in calls if not methods or call.method in methods or call.method == "stream"] or calls

    def real_clients(self, site: MockSite) -> list[Client]:
        """The project's clients that the site patches or replaces; none if we cannot tell."""
        if site.client_path:
            return [] if site.client else self._clients_named(site.client_path, site.node)
        if not site.client:
            return []
        patches = filter(None, map(patch_at, values(self.tracer, site.client)))
        named = [one for patch in patches if not patch.owner for one in self._clients_named(patch.path, site.node)]
        found = named or clients_of(self.tracer, site.client)
        return found if all(client.make in (Make.SDK, Make.LOOK_ALIKE) for client in found) else []

    def _clients_named(self, dotted: str, asker: Node) -> list[Client]:
        if dotted.rpartition(".")[2] == "openai":
            return [Client(Make.SDK, asker, "openai")]
        module, _, name = dotted.rpartition(".")
        homes = modules_named(self.tracer, module, asker.module.path) if module.strip(".") else []
        feeds = [feed for home in homes if isinstance(home, Package) for feed in member(self.tracer, home, name, asker)]
        found = [client for feed in feeds if isinstance(feed, Edge) for client in clients_of(self.tracer, feed.source)]
        is_built = all(client.make in (Make.SDK, Make.LOOK_ALIKE) and client.node.kind == "Call" for client in found)
        return found if is_built else []

    def replaces_the_client(self, site: MockSite) -> bool:
        """Whether the site is on a client that is fake through and through."""
        if site.sdk_class or site.is_old or site.client_path:
            return False
        owner = site.client or (site.node["value"] if site.node.kind == "Attribute" else None)
        if owner is None:
            return True
        clients = clients_of(self.tracer, owner)
        return all(client.make is Make.FAKE for client in clients) or is_mock(self.tracer, owner)

    def run_with(self, node: Node) -> list[Request]:
        """The calls that may run while this part of the tests is in effect."""
        return self._run_with(_outermost(node))

    def _find_calls_run(self, unit: Node) -> list[Request]:
        tests = self.tests_using(unit)
        calls = self._calls_imported_by({test.module.path for test in tests} | {unit.module.path})
        if any(test.kind != "FunctionDef" for test in tests):
            return calls
        return [call for call in calls if (runners := self._runners_of(call.node)) is None or runners & tests] or calls

    def _loaded_by_name(self, node: Node) -> list[Request]:
        """A test may load a script by a path that it puts together."""
        root = node.module.root
        texts = root.strings if root.mentions(*_LOADERS) else []
        words = {word for text in texts for word in re.findall(r"[\w-]+", text)}
        return self._calls_imported_by(set(self.workspace.project.files_named(words)))

    @cached_property
    def _callers(self) -> set[Path]:
        return set(self.workspace.showing(CHAT_SIGNS.items()))

    def _find_calls(self, path: Path) -> list[Request]:
        module = self.workspace.module(path) if path in self._callers else None
        if module is None:
            return []
        sites = [] if self.workspace.layout.is_test(path) else sites_in(self.tracer, module)
        others = (call for site in sites if not (call := Request(site, self.requests)).is_ours)
        calls = (*self.requests.starting_in(module), *others)
        return [call for call in calls if call.site.api is not Api.RESPONSES]

    def tests_using(self, node: Node) -> set[Node]:
        """Test functions, or whole modules where any of their tests may."""
        waiting, tests = [_outermost(node)], set()
        for unit in waiting:
            decorator = fixture_decorator(unit)
            if _is_test(unit):
                tests.add(unit)
            elif unit.kind == "Module" or (decorator and decorator.keyword("autouse")):
                tests |= self._modules_under(unit)
            elif methods := [found for found in unit.walk() if _is_test(found)]:
                tests.update(methods)
            else:
                modules = tests_matching(self.tracer, unit.text, rf"\b{unit.text}\b", unit)
                mentions = (found for module in modules for found in module.nodes if _mentions(found, unit.text))
                waiting += [new for new in dict.fromkeys(map(_outermost, mentions)) if new not in waiting]
        return tests

    def _modules_under(self, unit: Node) -> set[Node]:
        path = unit.module.path
        if path.name == "conftest.py":
            others = self.workspace.project.files_under(path.parent)
        else:
            others = self.workspace.holding(path.stem, path)
        # Only their imports matter, so they are not parsed.
        self._imports[path] = self._imported_by(path) | set(filter(self.workspace.layout.is_test, others))
        return {unit.module.root}

    def _calls_imported_by(self, tests: set[Path]) -> list[Request]:
        layout = self.workspace.layout
        above = {layout.file(folder / "conftest") for path in tests for folder in path.parents}
        waiting = [*tests, *filter(None, above)]
        found = set(waiting)
        for path in waiting:
            new = self._imported_by(path) - found
            found |= new
            waiting += new
        return [call for path in sorted(found) for call in self._calls_in(path)]

    def _imported_by(self, path: Path) -> set[Path]:
        """Read from the text, so that following a project's imports parses nothing."""
        if path not in self._imports:
            self._imports[path] = set(filter(None, self._files_named(path)))
        return self._imports[path]

    def _files_named(self, path: Path) -> Iterator[Path | None]:
        code, layout = self.workspace.code(path), self.workspace.layout
        names = [found.dotted for found in self.workspace.imports(path)]
        for name in ("".join(found) for found in _NAMED_IN_STRING.findall(code)):
            if name.endswith(".py"):
                yield from (layout.file(folder / name[:-3]) for folder in path.parents)
            else:
                names.append(name.partition(":")[0])
        for name in names:
            first, *rest = name.lstrip(".").split(".")
            level = len(name) - len(name.lstrip("."))
            for top in (
                [path.parents[min(level, len(path.parents)) - 1] / first] if level else layout.top_level(first, path)
            ):
                yield layout.file(top.parent) if level else None
                yield from (layout.file(top.joinpath(*rest[:depth])) for depth in range(len(rest) + 1))

    def _find_runners(self, call: Node) -> set[Node] | None:
        """The tests that run a call; None if a framework, a fixture or an import may do so too."""
        waiting, tests = [call], set()
        for node in waiting:
            frame = frame_of(node)
            if self.tracer.in_tests(node) and _is_test(_outermost(node)):
                tests.add(_outermost(node))
            elif frame.kind == "Module" and is_script_only(node):
                continue
            elif frame.is_a("Module", "ClassDef") or self.tracer.in_tests(node):
                return None
            else:
                for caller in self.tracer.callers(frame):
                    if isinstance(caller, Unknown):
                        if caller.cause is not Cause.UNUSED:
                            return None
                    elif caller.call not in waiting:
                        waiting.append(caller.call)
        return tests


def _is_test(node: Node) -> bool:
    return node.kind == "FunctionDef" and node.text.startswith("test") and not fixture_decorator(node)


def _outermost(node: Node) -> Node:
    """The test around a node, or else the top-level definition."""
    around = [above for above in (node, *node.ancestors()) if above.is_a("FunctionDef", "ClassDef")]
    return next(filter(_is_test, around), around[-1] if around else node.module.root)


def _mentions(node: Node, name: str) -> bool:
    if node.kind == "SimpleString":
        return node.string == name  # as in `usefixtures`
    is_named = node.text == name and node.is_a("Name", "Param", "Attribute")
    return is_named and not node.enclosing("Import", "ImportFrom")


def _may_be(client: Client, known: list[Client]) -> bool:
    return client.make is Make.UNKNOWN or any(
        client.node is other.node or client.name == other.name == "openai" for other in known
    )


def _may_use(call: Request, sdk_class: str, methods: set[str]) -> bool:
    kinds = {client.name.startswith("Async") for client in call.clients if client.make is Make.SDK}
    is_same_kind = not kinds or sdk_class.startswith("Async") in kinds
    return is_same_kind and (not methods or call.method.replace("stream", "create") in methods)
