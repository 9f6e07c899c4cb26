from collections.abc import Iterator

from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.calls import Entry, Source, dict_entries
from migrator.rule.spec import NO_OPS, PART_TYPES, RENAMED, USAGE_NAMES, ResultPart
from migrator.rule.syntax import Node, are_alternatives, conditions, field_read, passed_to, variable_of
from migrator.rule.trace import Tracer, constant, is_inert

from .support.outputs import ReplyWalk
from .support.ownership import loses_a_key
from .support.routes import RESPONSES_ROUTE, Route

rule = Rule(
    "RM585",
    "raw-responses-request",
    "A plain HTTP request to Responses keeps Chat's body or reads",
    """
    A new address is not enough: the server refuses Chat's keys, nested tools and Chat's parts, and the reply has no
    `choices`. Nor has it `output_text`, which the SDK works out from the `output` items. The body of a Batch line is
    checked too.
    """,
    Example(
        """
        import requests

        body = {"model": "gpt-5.5", "messages": [{"role": "user", "content": "Hi"}], "store": False}
        reply = requests.post(f"{client.base_url}responses", json=body, headers=client.auth_headers)
        print(reply.json()["output_text"])
        """,
        mended="""
        import requests

        body = {"model": "gpt-5.5", "input": [{"role": "user", "content": "Hi"}], "store": False}
        reply = requests.post(f"{client.base_url}responses", json=body, headers=client.auth_headers)
        messages = [item for item in reply.json()["output"] if item["type"] == "message"]
        print("".join(part["text"] for item in messages for part in item["content"] if part["type"] == "output_text"))
        """,
    ),
)

_CHAT_ONLY = {*RENAMED, *NO_OPS, "logprobs"} - {"top_p", "frequency_penalty", "presence_penalty"}
_JOIN = "Join the `output_text` parts of the message items in `output`."
# For each field that the reply lacks: the field that code which is ready for that reads too, and the help.
_MISSING = {
    (ResultPart.RESPONSE, "output_text"): ("output", _JOIN),
    (ResultPart.RESPONSE, "choices"): ("output", _JOIN),
    **{(ResultPart.USAGE, old): (new, f"Read `{new}`.") for old, new in USAGE_NAMES.items() if old != new},
}


@rule.on(RESPONSES_ROUTE)
def requests(route: Route) -> Steps:
    tracer = route.tracer
    if not (senders := route.senders()):
        return
    # One function may serve several endpoints, and we cannot tell which body goes to which.
    if any(sum(is_inert(one) and constant(one) is not None for one in tracer.origins(use)) > 1 for use in route.uses()):
        return
    hosts = [text for text in route.texts() if "://" in text]
    is_openai = all("openai.com" in host or "azure.com" in host for host in hosts)  # a gateway may be more lenient
    for request in senders if is_openai else []:
        entries = [entry for argument in request.all("args") for entry in _body(tracer, argument["value"])]
        if any(entry.key == "model" for entry in entries):  # many services have a route of this name
            yield from _chat_body(tracer, entries, request)
            yield from _chat_reads(tracer, request)


@rule.on(RESPONSES_ROUTE)
def batch_lines(route: Route) -> Steps:
    for line in (url.parent.parent for url in route.uses() if url.is_in("DictElement", "value")):
        entries = dict_entries(route.tracer, route.tracer.origins(line), line)
        if "custom_id" in entries.keys and all(
            len(route.tracer.origins(url.value)) == 1 for url in entries.named("url")
        ):
            for body in entries.named("body"):
                yield from _chat_body(route.tracer, _body(route.tracer, body.value), line)


def _body(tracer: Tracer, argument: Node) -> list[Entry]:
    """The entries of a dict, also behind `json.dumps(...).encode()`."""
    values = tracer.origins(argument)
    for call in (value for value in values if isinstance(value, Node)):
        if call.calls("encode") and call["func"].kind == "Attribute":
            return _body(tracer, call["func"]["value"])
        if call.calls("dumps") and call.positional:
            values = tracer.origins(call.positional[0])
            break
    return dict_entries(tracer, values, argument).found


def _chat_body(tracer: Tracer, entries: list[Entry], request: Node) -> Iterator[Hold]:
    for entry in entries:
        holders = tracer.uses(entry.box.node, (entry.key,)) if entry.box else []
        if are_alternatives(entry.holder, request) or any(loses_a_key(use.node, entry.key) for use in holders):
            continue
        if entry.key in _CHAT_ONLY:
            advice = f"Send it as `{RENAMED[entry.key]}`." if entry.key in RENAMED else "Remove it."
            yield Hold(entry.holder, f"Responses has no `{entry.key}`", advice)
        if entry.key in ("input", "tools", "tool_choice"):
            yield from filter(None, map(_chat_shape, _written_pairs(entry.value)))


def _written_pairs(value: Node) -> list[Node]:
    """The items of the dicts in an expression, or in the one display that its variable is set to."""
    definitions = variable_of(value).definitions if value.kind == "Name" else []
    if len(definitions) == 1 and definitions[0].is_in("Assign", "target"):
        value = definitions[0].parent["value"]
    return [node for node in value.walk() if node.kind == "DictElement"] if value.is_a("List", "Dict") else []


def _chat_shape(pair: Node) -> Hold | None:
    key, value = pair["key"].string, pair["value"].string
    beside = {other["key"].string: other["value"].string for other in pair.siblings if other.kind == "DictElement"}
    if key == "function" and beside.get("type") == "function":
        return Hold(pair, "The tool is nested under `function`", "Move its items up a level.")
    if key == "type" and value in PART_TYPES and value in beside:
        return Hold(pair, f"Responses has no `{value}` part", f"Make it `{PART_TYPES[value]}`, with no inner dict.")
    if (key, value) == ("role", "tool"):
        return Hold(pair, "Responses has no role `tool`", "Make it a `function_call_output` item.")
    return None


def _chat_reads(tracer: Tracer, request: Node) -> Iterator[Hold]:
    opened = [call for use in tracer.uses(request) if (call := passed_to(use.node, "urlopen", "send"))]
    walk = ReplyWalk(tracer)
    places = [place for reply in opened or [request] for place in walk.follow(Source(reply, ResultPart.RAW))]
    reads = [(source.shape, field) for use, source in places if not use.within and (field := field_read(use.node))]
    names, own = {field.name for _, field in reads}, {source.node for source in walk.sources}
    bodies = (use.node for use, source in places if source.shape in (ResultPart.RAW, ResultPart.RESPONSE))
    if any(
        one not in own and isinstance(one, Node) and not is_inert(one)
        for body in bodies
        for one in tracer.origins(body)
    ):
        return  # another API's reply gets here too
    responses = [use for use, source in places if source.shape is ResultPart.RESPONSE]
    is_handed_on = any(use.escapes or use.node.parent.is_in("Call", "args") for use in responses)
    for shape, field in reads:
        instead, advice = _MISSING.get((shape, field.name), ("", ""))
        is_probe = field.spelling == "get" or any(field.name in test.strings for test, _ in conditions(field.node))
        is_ready = instead in names or (is_handed_on and is_probe)
        if instead and field.spelling in ("key", "get") and not is_ready:
            yield Hold(field.node, f"The JSON of a Response has no `{field.name}`", advice)
