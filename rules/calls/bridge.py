from migrator.rule import Example, Request, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.calls import Api, Make, fields_read, is_harmless, result_uses
from migrator.rule.edit import Adapter, Part, each_after, inner, replace
from migrator.rule.spec import DUMPS
from migrator.rule.syntax import NOT_CONSTANT, Module, Node, builtin_call, field_read, is_generated
from migrator.rule.trace import How, Tracer, position, remembered

from ..result.finish_reason import tells_forced_finish
from ..result.vendor_field import vendor_reads

rule = Rule(
    "RM106",
    "bridge",
    "A call that can move only behind Chat's shapes",
    """
    With `--bridge`, a call whose keywords cannot be traced, or whose result leaves the project, goes through the
    generated `via_responses`. It takes Chat's keywords, calls Responses, and gives back real `ChatCompletion`
    objects and chunks. A request that turns out to use a Chat-only setting still goes to Chat Completions, and
    `logging` says so once. Only the parts that the call needs are copied: the classes that are passed to
    `via_responses` add awaiting, streams, tools, formats, `parse` and rarer things.
    """,
    Example(
        """
        def chat(**options):
            return client.chat.completions.create(**options)
        """,
        """
        def chat(**options):
            return via_responses(
                client,
                WithStreams,
                WithTools,
                WithFormats,
                WithCitations,
                chunker=FullChunker,
                reads_finish=True,
            ).create(
                **options
            )
        """,
        options="--bridge",
    ),
)

_MOST_FILES = 20
_WITH_CHOICES = (Shape.HELPER_STREAM, Shape.HELPER_EVENT, Shape.COMPLETION, Shape.CHOICES, Shape.CHOICE)


def fits_the_bridge(request: Request) -> bool:
    site = request.site
    methods = {request.method, *(other.method.text for other in site.shares_resource)}
    return site.api is Api.CHAT and not site.accessor and methods <= {"create", "parse", "stream", "completions"}


@rule.bridges_call
def bridge(request: Request) -> Steps:
    site = request.site
    if fits_the_bridge(request):
        edit = replace(site.resource, *via_responses(request, inner(site.client)))
        yield Rewrite(request.node, "", [edit], "call Responses through the generated `via_responses`")


def via_responses(request: Request, *client: Part) -> list[Part]:
    """The bridge for a call, and for the others that go through the same mention of `completions`."""
    others = (request.requests.at(site.node) for site in request.site.shares_resource)
    calls = sorted({request, *filter(None, others)}, key=lambda call: position(call.node))
    parts = _parts(calls)
    options: list[str | list[Part]] = [[Adapter(name)] for name in parts]
    if chunker := _chunker(calls, parts):
        options.append(["chunker=", Adapter(chunker)])
    if dropped := sorted(request.settings.drop):
        options.append("drop=[" + ", ".join(f'"{name}"' for name in dropped) + "]")
    if any(map(vendor_reads, calls)):
        options.append("only_openai=True")
    if any("azure_deployment" in client.options for client in request.clients):
        options.append("azure_deployment=True")
    if any(map(_may_tell_forced_finish, calls)):
        options.append("reads_finish=True")
    return [Adapter("via_responses"), "(", *client, *each_after(", ", options), ")"]


def _parts(calls: list[Request]) -> list[str]:
    """What the calls need beyond a blocking `create`. Anything else goes to Chat at run time, so a guess is safe."""
    methods = {call.method for call in calls}
    kinds = {is_async for call in calls for is_async in _may_be_async(call)}
    streams = any(map(_may_stream, calls))
    has_functions = any(_may_set(call, "functions", "function_call") for call in calls)
    needed = {
        "WithAsync": True in kinds,
        "WithStreams": streams and False in kinds,
        "WithAsyncStreams": streams and True in kinds,
        "WithTools": has_functions or any(_may_be_given(call, "tools", "tool_choice") for call in calls),
        "WithFormats": any(_may_be_given(call, "response_format") for call in calls),
        "WithParse": bool(methods & {"parse", "completions"}),
        "WithHelper": bool(methods & {"stream", "completions"}),
        "WithFunctions": has_functions,
        "WithLogprobs": any(_may_set(call, "logprobs") for call in calls),
        "WithCitations": any(map(_may_read_citations, calls)),
        "WithCustomTools": any(Trait.CUSTOM_TOOLS in call.traits for call in calls),
    }
    return [name for name, is_needed in needed.items() if is_needed]


def _chunker(calls: list[Request], parts: list[str]) -> str:
    """Unlike a missing part, too simple a chunker would lose pieces, so this is no guess."""
    if "WithStreams" not in parts and "WithAsyncStreams" not in parts:
        return ""
    is_rare = not {"WithFunctions", "WithLogprobs", "WithCustomTools"}.isdisjoint(parts)
    may_dump_usage = any(call.may_set("stream_options") and _is_used_whole(call) for call in calls)
    if is_rare or may_dump_usage or any(map(_has_unseen_keywords, calls)):
        return "FullChunker"
    return "ToolChunker" if "WithTools" in parts else ""


def _may_be_given(request: Request, *keys: str) -> bool:
    """Any keywords that we cannot see may hold the common ones. Even an empty list of tools needs its part."""
    values = (value for key in keys for value in request.literals(key))
    return _has_unseen_keywords(request) or any(value is not None for value in values)


def _has_unseen_keywords(request: Request) -> bool:
    return request.site.call is None or bool(request.entries.gaps)


def _may_set(request: Request, *keys: str) -> bool:
    """Whether the call sets a keyword, or takes some that we cannot see in a project that names it."""
    if not _has_unseen_keywords(request):
        return any(map(request.may_set, keys))
    workspace = request.tracer.workspace
    paths = sorted({path for key in keys for path in workspace.holding(key, request.node.module.path)})
    return any(_naming(request.tracer, module, keys) for module in workspace.modules(paths[:_MOST_FILES]))


@remembered
def _naming(tracer: Tracer, module: Module, keys: tuple[str, ...]) -> list[Node]:
    nodes = module.nodes_near("|".join(keys))
    named = (node for node in nodes if (node.text if node.is_a("Name", "Attribute", "Arg") else node.string) in keys)
    return [node for node in named if not is_generated(node)]


def _may_be_async(request: Request) -> set[bool]:
    known = {client.name.startswith("Async") for client in request.clients if client.make is Make.SDK}
    if request.method == "acreate" or (request.is_async and False not in known):
        return {True}
    is_unseen = any(client.make is Make.UNKNOWN for client in request.clients) and _leaves_unread(request)
    return {False, True} if is_unseen and not known else known or {False}


def _may_stream(request: Request) -> bool:
    if request.method == "parse":
        return False
    if request.streams is not False:
        return True
    if not _has_unseen_keywords(request):
        return False
    uses = request.tracer.uses(request.node)
    return _leaves_unread(request) or not all(is_harmless(use) or field_read(use.node) for use in uses)


def _leaves_unread(request: Request) -> bool:
    return request.site.call is None or any(use.escapes for use in request.tracer.uses(request.node))


def _may_tell_forced_finish(request: Request) -> bool:
    """Whether a named tool may be forced, and code that we see or do not see may then read the finish reason."""
    choices = (*request.literals("tool_choice"), *request.literals("function_call"))
    if not _has_unseen_keywords(request) and NOT_CONSTANT not in choices:
        return False
    return request.site.call is None or tells_forced_finish(request) or _is_used_whole(request)


def _may_read_citations(request: Request) -> bool:
    """Only a model that searches by itself gives any, since a request for a search goes to Chat."""
    if request.streams or request.method == "parse":
        return False
    is_read = bool(fields_read(result_uses(request), "annotations"))
    return is_read or request.site.call is None or _is_used_whole(request, Shape.REPLY)


def _is_used_whole(request: Request, *inner: Shape) -> bool:
    """Whether a choice, anything that holds one, or a value of these shapes is dumped or handed on."""
    for use in (use for use, source in result_uses(request) if source.shape in (*_WITH_CHOICES, *inner)):
        field = field_read(use.node)
        if use.escapes or (field and field.name in DUMPS):
            return True
        is_passed = use.how is How.USED and use.node.parent.kind == "Arg" and not (field or is_harmless(use))
        if is_passed and not builtin_call(use.node, "len", "next", "anext"):
            return True
    return False
