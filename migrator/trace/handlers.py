"""All that may catch an error raised at a node: handlers, context managers, decorators, futures and unseen callers."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Final, NamedTuple

from migrator.syntax.contexts import passed_to
from migrator.syntax.module import variable_of
from migrator.syntax.scopes import frame_of, is_target
from migrator.syntax.tree import FUNCTIONS, NOT_CONSTANT, Node
from migrator.trace.calls import Invocation
from migrator.trace.classes import lookup
from migrator.trace.functions import own_nodes
from migrator.trace.provenance import library_of
from migrator.trace.solver import remembered
from migrator.trace.values import ITEM, Box, How, Instance, Outside, Unknown, Value
from migrator.trace.writes import method_call

if TYPE_CHECKING:
    from migrator.trace.tracer import Tracer

ANYTHING: Final = frozenset({"BaseException"})
_MOST_FUNCTIONS = 50
_RETRY_LIBRARIES = ("tenacity.", "backoff.", "retry.", "retrying.", "stamina.")
_CATCHING_MANAGERS = ("suppress", "raises", "assertRaises", "assertRaisesRegex")
# A task keeps its error to itself, and the program may go on without ever asking for it.
_TASK_STARTERS = ("submit", "create_task", "ensure_future")
# Their context managers do the same with and without an error.
_INDIFFERENT_LIBRARIES = {
    "aiofiles", "aiohttp", "asyncio", "concurrent", "httpx", "httpx2", "io", "open", "pathlib", "requests",
    "rich", "streamlit", "tempfile", "threading", "tqdm", "unittest",
}  # fmt: skip


class Handler(NamedTuple):
    node: Node  # an `except` clause, or the way into code that we cannot read
    caught: frozenset[str] = ANYTHING  # classes from outside the project, by their full names

    @property
    def is_readable(self) -> bool:
        return self.node.kind == "ExceptHandler"

    def catches(self, lineage: Collection[str]) -> bool:
        """Whether it may catch an error, given the plain names of its class and its bases below `Exception`."""
        names = {name.rpartition(".")[2] for name in self.caught}
        return not names.isdisjoint({"BaseException", "Exception", *lineage})


@remembered
def handlers_of(tracer: Tracer, raiser: Node, *, is_pending: bool = False) -> list[Handler]:
    """Nearest first, up to a clause that catches every error and raises none. A pending call gives a coroutine."""
    found: dict[Handler, None] = {}
    steps: list[Handler | Node] = [raiser, *(_runs(tracer, raiser) if is_pending else ())]
    frames: set[Node] = set()
    for step in steps:
        if isinstance(step, Handler):
            found[step] = None
            if not step.is_readable:  # the code that we cannot see may be a thread, which has a hook too
                found.update(dict.fromkeys(_last_resorts(tracer, step.node)))
            continue
        nearby, frame = list(_around(tracer, step)), frame_of(step)
        found.update(dict.fromkeys(nearby))
        lazy = step.enclosing("GeneratorExp")
        if lazy and lazy not in frames and frame_of(lazy) is frame:
            frames.add(lazy)
            steps += _runs(tracer, lazy)
        if frame.kind in FUNCTIONS and frame not in frames and not any(map(_is_last, nearby)):
            frames.add(frame)
            steps += _beyond(tracer, frame) if len(frames) <= _MOST_FUNCTIONS else [Handler(frame)]
        elif frame.kind == "Module" and not any(map(_is_last, nearby)):
            found.update(dict.fromkeys(_last_resorts(tracer, frame)))
    return list(found)


def _last_resorts(tracer: Tracer, near: Node) -> Iterator[Handler]:
    workspace = tracer.workspace
    for module in tracer.modules(workspace.holding("excepthook", near.module.path)):
        yield from (Handler(hook) for hook in module.attributes["excepthook"] if hook.role == "target")


def may_be_caught(tracer: Tracer, raiser: Node, lineage: Collection[str]) -> bool:
    return any(handler.catches(lineage) for handler in handlers_of(tracer, raiser))


def _is_last(handler: Handler) -> bool:
    return handler.is_readable and handler.catches(()) and all(node.kind != "Raise" for node in handler.node.walk())


def _around(tracer: Tracer, node: Node, depth: int = 0) -> Iterator[Handler]:
    """The handlers within the node's own function."""
    frame = frame_of(node)
    for above in (node, *node.ancestors()):
        if above is frame:
            return
        if above.role != "body" or not above.parent.is_a("Try", "With"):
            continue
        for clause in above.parent.all("handlers"):
            handler = Handler(clause, _classes(tracer, clause.all("type")))
            yield handler
            if _is_last(handler):
                return
        if _finally_can_tell(above.parent):
            yield Handler(above.parent["finalbody"])
        for item in above.parent.all("items"):
            yield from _of_manager(tracer, item["item"], depth)


def _finally_can_tell(attempt: Node) -> bool:
    """Whether a `finally` block swallows an error, or reads a flag that says how far the `try` came."""
    nodes = [node for statement in attempt.all("finalbody") for node in statement.walk()]
    flags = (
        target.text
        for statement in attempt.all("body")
        if statement.kind == "Assign" and any(value.constant is not NOT_CONSTANT for value in statement.all("value"))
        for target in statement.all("target")
    )
    return any(node.is_a("Return", "Break", "Continue") for node in nodes) or any(
        node.text == flag for flag in flags for node in nodes
    )


def _classes(tracer: Tracer, expressions: list[Node]) -> frozenset[str]:
    """The classes that some expressions name, alone or in tuples. A class of the project is no base of another's."""
    names: set[str] = set()
    values = [value for expression in expressions for value in tracer.origins(expression)]
    for value in values:
        if isinstance(value, Outside):
            names.add(value.name)
        elif isinstance(value, Box):
            values += [item for item in tracer.contents(value, ITEM) if item not in values]
        elif not (isinstance(value, Node) and value.kind == "ClassDef"):
            return ANYTHING
    return frozenset(names) if expressions else ANYTHING


def _of_manager(tracer: Tracer, manager: Node, depth: int) -> Iterator[Handler]:
    callees = tracer.origins(manager["func"]) if manager.kind == "Call" else []
    generators = [callee for callee in callees if isinstance(callee, Node) and own_nodes(callee, "Yield")]
    if generators and generators == callees and depth < 3:
        for generator in generators:
            for pause in own_nodes(generator, "Yield"):
                yield from _around(tracer, pause, depth + 1)
    elif manager.calls(*_CATCHING_MANAGERS):
        yield Handler(manager, _classes(tracer, manager.positional))
    elif not all(_is_indifferent(tracer, value) for value in tracer.origins(manager)):
        yield Handler(manager)


def _is_indifferent(tracer: Tracer, manager: Value) -> bool:
    """Whether a context manager neither looks at an error nor swallows it."""
    if not isinstance(manager, Instance):
        return library_of(tracer, manager) in (tracer.sdk.package, *_INDIFFERENT_LIBRARIES)
    exits = [*lookup(tracer, manager.cls, "__exit__"), *lookup(tracer, manager.cls, "__aexit__")]
    return bool(exits) and all(map(_ignores_errors, exits))


def _ignores_errors(exit_method: Node) -> bool:
    reads_error = any(variable_of(parameter).reads for parameter in exit_method.all("params")[1:])
    results = [value for node in own_nodes(exit_method, "Return") for value in node.children]
    return (
        exit_method.kind == "FunctionDef" and not reads_error and all(one.constant in (None, False) for one in results)
    )


def _beyond(tracer: Tracer, function: Node) -> Iterator[Handler | Node]:
    """What meets an error that leaves a function: handlers, and the places where it is raised next."""
    for decorator in function.all("decorators"):
        yield from _of_decorator(tracer, decorator)
    is_test = function.text.startswith("test") and tracer.in_tests(function)
    for caller in tracer.callers(function):
        if isinstance(caller, Unknown):
            if not is_test:  # a test runner treats all errors alike
                yield Handler(caller.node)
        else:
            yield caller.call
            if _is_deferred(caller):
                yield from _runs(tracer, caller.call)


def _of_decorator(tracer: Tracer, decorator: Node) -> Iterator[Handler]:
    """Any other decorator that could catch makes the function's callers unknown."""
    for value in tracer.origins(decorator["func"] if decorator.kind == "Call" else decorator):
        if isinstance(value, Outside) and value.name.startswith(_RETRY_LIBRARIES):
            yield Handler(decorator, _retried(tracer, decorator))
        elif isinstance(value, Node) and value.kind == "FunctionDef":
            for parameter in (node for node in value.walk() if node.kind == "Param"):
                for read in variable_of(parameter).reads:
                    if read.is_in("Call", "func"):
                        yield from _around(tracer, read)


def _retried(tracer: Tracer, decorator: Node) -> frozenset[str]:
    """The errors that a retry decorator lists, or anything if it lists none in a way that we know."""
    for call in (node for node in decorator.walk() if node.kind == "Call"):
        is_only_condition = call.parent.kind == "Arg" and call.parent.parent is decorator
        if call["func"].text == "retry_if_exception_type" and is_only_condition:
            return _classes(tracer, call.positional)
        if call["func"].text == "on_exception":
            return _classes(tracer, call.positional[1:2])
    return ANYTHING


def _is_deferred(caller: Invocation) -> bool:
    """A coroutine, a generator or a task raises where it is run, not where it is called."""
    call, function = caller.call, caller.function
    if caller.skipped or own_nodes(function, "Yield"):
        return True
    return function.mark == "async" and call.parent.kind != "Await" and not passed_to(call, "run", "run_until_complete")


def _runs(tracer: Tracer, call: Node) -> Iterator[Handler | Node]:
    for use in tracer.uses(call):
        if use.node.calls(*_TASK_STARTERS):
            yield Handler(use.node)
        node, called = use.node, method_call(use.node)
        taker = node.parent.parent if node.parent.is_in("Call", "args") else None
        is_handed_on = use.how is How.USED and taker is not None and taker["func"].text not in ("print", "join")
        if use.escapes or is_handed_on or (taker and taker.keyword("return_exceptions")):
            yield Handler(node)
        elif called and called[0] in ("exception", "add_done_callback"):
            yield Handler(called[1])
        else:
            yield node


def unnamed_reads(tracer: Tracer, clause: Node) -> list[Node]:
    """Where code may get a caught error as a traceback, or as the `__context__` of one that the handler raises."""
    tracebacks = [node for node in clause.walk() if node.calls("format_exc")]
    raises = any(node.is_in("Raise", "exc") for node in clause.walk())
    return tracebacks + (chain_reads(tracer, clause, "__context__") if raises else [])


def chain_reads(tracer: Tracer, near: Node, field: str) -> list[Node]:
    """The reads of `__cause__` or `__context__` outside tests. In a large library, only the same file is searched."""
    workspace, home = tracer.workspace, near.module.path
    paths = [home] if workspace.layout.is_large_library(home) else workspace.holding(field, home)
    modules = tracer.modules(path for path in paths if not workspace.layout.is_test(path))
    return [node for module in modules for node in module.attributes[field] if not is_target(node)]
