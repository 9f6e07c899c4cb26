"""Chat refused a request at the call, with a class for each status. Responses may fail inside the stream instead.

Raising a plain `APIError` from the loop takes far less code, so this proves that nothing can tell the two apart.
"""

from migrator.rule import Request, Trait
from migrator.rule.calls import Requests, is_display, is_only_shown
from migrator.rule.syntax import Node, builtin_call, field_read, frame_of, passed_to, variable_of
from migrator.rule.trace import Handler, Outside, Tracer, handlers_of, may_have_effect, own_nodes, unnamed_reads

from ...calls.error_handler import errors_given_to

_BASES = ("OpenAIError", "APIError")
_SUBCLASSES = (
    "APIStatusError", "RateLimitError", "BadRequestError", "InternalServerError", "APIConnectionError",
    "APITimeoutError",
)  # fmt: skip
_OLD_SDK_SUBCLASSES = ("APIError", "InvalidRequestError", "ServiceUnavailableError", "Timeout")
_TELLING = ("__class__", "__name__", "status_code", "response", "request_id")
_FLEETING = ("time", "datetime", "collections", "io", "rich", "streamlit", "tqdm", "IPython")


def tells_classes_apart(request: Request) -> bool:
    """Whether it matters that the call's error is a plain `APIError`."""
    return any(_tells_class(request, handler) for handler in _handlers(request, request.node))


def tells_failures_apart(request: Request, readers: list[Node]) -> bool:
    """Whether it matters that an error comes from one of the stream's `readers`, and in a more general class."""
    if tells_classes_apart(request) or _acts_before_reading(request, readers):
        return True
    at_call = _handlers(request, request.node)
    if any(_handlers(request, reader) != at_call for reader in readers):
        return True
    return bool(at_call) and not all(_follows_at_once(request.node, reader) for reader in readers)


def _acts_before_reading(request: Request, readers: list[Node]) -> bool:
    """Whether a failure in the loop lets code run that a refused request skipped, such as opening a file to write."""
    call, tracer = request.node, request.tracer
    by_frame = {frame_of(call): [call]}
    for use in tracer.uses(call):
        by_frame.setdefault(frame_of(use.node), []).append(use.node)
    for frame, places in by_frame.items():
        first = min(places, key=lambda node: node.end) if call not in places else call
        near = [reader for reader in readers if reader in places]
        is_deferred = frame is not frame_of(call) and near and first.kind == "Param" and own_nodes(frame, "Yield")
        if is_deferred or any(map(_is_lazy, near)) or (near and not first.is_a("Call", "Await", "Param")):
            return True  # anything may run before it is read
        end = min(reader.start for reader in near) if near else max(node.start for node in places)
        code = [node for node in frame.walk() if first.end <= node.start and node.end <= end]
        attempts = (node for reader in near for node in reader.ancestors() if node.kind == "Try")
        cleanups = (one for attempt in attempts if not attempt.contains(first) for one in attempt.all("finalbody"))
        code += [node for statement in cleanups for node in statement.walk()]
        if not all(_leaves_no_trace(tracer, node) for node in code if node.kind == "Call" and frame_of(node) is frame):
            return True
    return False


def _leaves_no_trace(tracer: Tracer, call: Node) -> bool:
    if call.calls("close", "aclose") or is_display(tracer, call) or not may_have_effect(tracer, call):
        return True
    libraries = {name.partition(".")[0] for name in tracer.outside_names(call["func"])}
    return bool(libraries) and libraries.issubset(_FLEETING)


def takes_any_error(request: Request, place: Node) -> bool:
    """Whether each handler that takes the SDK's error here takes a `RuntimeError` too, and looks at neither."""
    classes = (*_BASES, *_subclasses(request), "RuntimeError")
    handlers = (handler for handler in handlers_of(request.tracer, place) if handler.catches(classes))
    return all(handler.is_readable and handler.catches(()) and not _looks_at_it(handler.node) for handler in handlers)


def _looks_at_it(clause: Node) -> bool:
    return bool(clause.get("name")) or clause.mentions("exc_info", "exception", "format_exc")


def _handlers(request: Request, place: Node) -> set[Handler]:
    classes = (*_BASES, *_subclasses(request))
    return {handler for handler in handlers_of(request.tracer, place) if handler.catches(classes)}


def _subclasses(request: Request) -> tuple[str, ...]:
    return (*_SUBCLASSES, *_OLD_SDK_SUBCLASSES) if Trait.DICT_LIKE in request.traits else _SUBCLASSES


def _tells_class(request: Request, handler: Handler) -> bool:
    if not handler.catches(set(_BASES).difference(_subclasses(request))):
        return True
    if not handler.is_readable:
        # A framework tells these classes apart only if the project asks it to. A library's users may.
        is_library = request.tracer.workspace.layout.is_published(request.node.module.path)
        is_hook = handler.node.text == "excepthook"
        if is_library or is_hook or _asks_for_its_class(request.tracer, handler):
            return True
        return request.requests.remember(_names_a_subclass, request.node)
    reads = (read for name in handler.node.all("name") for read in variable_of(name).reached_by(name))
    kept = [read for read in reads if not _is_only_raised(request.tracer, read)]
    kept += unnamed_reads(request.tracer, handler.node)
    asks_sys = any(node.calls("exc_info") for node in handler.node.walk())
    return asks_sys or not all(is_only_shown(request, read, is_error=True) for read in kept)


def _asks_for_its_class(tracer: Tracer, handler: Handler) -> bool:
    """Code that gets the error as a value, as from a future or `gather`, can tell it without naming a class."""
    nodes = (
        use.node for error in errors_given_to(tracer, handler.node) for use in tracer.uses(error) if not use.within
    )
    return any(builtin_call(node, "type") or ((field := field_read(node)) and field.name in _TELLING) for node in nodes)


def _is_only_raised(tracer: Tracer, error: Node) -> bool:
    """After `from`, code may read it back as `__cause__`."""
    return error.parent.is_a("Raise", "From") and all(use.node is error for use in tracer.uses(error))


def _names_a_subclass(requests: Requests, near: Node) -> bool:
    workspace, names = requests.tracer.workspace, (*_SUBCLASSES, *_OLD_SDK_SUBCLASSES[1:3])
    paths = {path for name in names for path in workspace.holding(name, near.module.path)}
    nodes = (node for module in workspace.modules(sorted(paths)) for node in module.nodes_near("|".join(names)))
    mentions = (node for node in nodes if node.text in names and node.is_a("Name", "Attribute"))
    # A name inside an import is no variable, and the import itself stands for it.
    values = (node.enclosing("ImportAlias") or node for node in mentions if not node.parent.is_a("Global", "Nonlocal"))
    return not all(_is_another_librarys(requests.tracer, node) for node in values)


def _is_another_librarys(tracer: Tracer, error_class: Node) -> bool:
    values = tracer.origins(error_class)
    return bool(values) and all(isinstance(value, Outside) and "openai" not in value.name for value in values)


def _follows_at_once(call: Node, reader: Node) -> bool:
    """Whether the reader is sure to run next, after no more than giving some names their first values."""
    frame = frame_of(call)
    if frame_of(reader) is not frame or _is_lazy(reader):
        return False
    for node in frame.walk():
        if node.is_statement and call.end <= node.start < reader.statement.start and not _only_initializes(node):
            return False
    return True


def _is_lazy(reader: Node) -> bool:
    """A generator expression reads nothing until it is read itself."""
    whole = reader.parent.parent
    return whole.kind == "GeneratorExp" and not passed_to(whole, "join", "list")


def _only_initializes(statement: Node) -> bool:
    if statement.kind != "Assign":
        return False
    kinds = ("Assign", "Name", "Tuple", "List", "Dict", "SimpleString", "Integer", "Float")
    names = (node for target in statement.all("target") for node in target.walk() if node.kind == "Name")
    is_first = all(min(found.start for found in variable_of(name).definitions) == name.start for name in names)
    return is_first and all(node.kind in kinds for node in statement.walk())
