from migrator.rule import Example, Repair, Rule, Steps
from migrator.rule.calls import METHODS, Entry, Make
from migrator.rule.edit import Layer, rename, wrap
from migrator.rule.spec import RENAMED, SDK_VERSION, field_names, field_of, keywords_of

from .chat_keyword import CHAT_ONLY
from .support.call import CALL, Call
from .support.names import Guess, guess_name, listed, unknown_name
from .support.ownership import other_keyword_user

rule = Rule(
    "RM540",
    "unknown-keyword",
    "A Responses call has a keyword that its method lacks",
    """
    The SDK raises a `TypeError`. The keyword may be misspelt, belong to another method, as `text_format` does to
    `parse`, or belong inside `reasoning` or `text`. `fix` mends a spelling, and moves a key into its dict.

    A name that resembles none of the SDK's may be new, and is a warning unless the project rules out a later SDK.
    """,
    Example(
        """
        client.responses.create(model="gpt-5.5", input="Hi", effort="low", store=False)
        """,
        """
        client.responses.create(
            model="gpt-5.5", input="Hi", reasoning={"effort": "low"}, store=False
        )
        """,
    ),
)

# Tracing libraries take their own keywords out of the call.
_TRACING_PREFIXES = ("langfuse_", "langsmith_", "opik_", "posthog_", "span_info")
_LANGFUSE_KEYWORDS = ("name", "trace_id", "parent_observation_id", "session_id", "user_id", "tags")


@rule.on(CALL)
def keywords(call: Call) -> Steps:
    method = call.request.method
    for entry in call.keywords(*(call.request.entries.keys - keywords_of(method) - {*CHAT_ONLY})):
        if call.is_beta or _is_for_tracing(call, entry.key):
            continue
        message = f"`responses.{method}` has no keyword `{entry.key}`"
        siblings = [other for other in METHODS if entry.key in keywords_of(other)]
        if entry.key == "stream":
            yield Repair(entry.holder, message, [], "remove it, as this method always streams")
        elif siblings and not call.retrieves and entry.key != "response_id":
            yield Repair(entry.holder, message, [], f"call {listed(siblings)} instead, or remove it")
        else:
            yield from _misnamed(call, entry, message)


def _is_for_tracing(call: Call, key: str) -> bool:
    if key in _LANGFUSE_KEYWORDS:
        return bool(call.tracer.workspace.matching("langfuse", r"\blangfuse\.openai\b", call.node.module.path))
    return key.startswith(_TRACING_PREFIXES)


def _misnamed(call: Call, entry: Entry, message: str) -> Steps:
    request = call.request
    guess = _guess(call, entry.key)
    keyword, _, inner = guess.right.partition(".")
    edits = [rename(entry.name, keyword)]
    if inner:
        remedy = f'pass it as `{keyword}={{"{inner}": ...}}`'
        edits.append(wrap(entry.value, [f'{{"{inner}": '], ["}"], layer=Layer.ENCLOSE))
    elif guess.is_certain:
        remedy = f"pass it as `{keyword}`"
    elif keyword:
        remedy = f"use `{keyword}` if that is what you mean, or remove it"
    else:
        remedy = "remove it, or put it in `extra_body` if your server takes it"
    others = (RENAMED.get(key) or _guess(call, key).right for key in request.entries.keys - {entry.key})
    is_taken = any(other.partition(".")[0] == keyword for other in others)
    if not guess.is_certain or is_taken or request.entries.gaps or other_keyword_user(request, entry):
        edits = []
    if not any(client.make is Make.SDK for client in request.clients):
        # A client that we cannot trace may be a wrapper with keywords of its own.
        guess = guess._replace(is_mistake=guess.is_mistake and bool(keyword))
    elif request.requests.sdk.below(call.node.module.path, f"{SDK_VERSION}.post1"):
        guess = guess._replace(is_mistake=True)  # the project rules out a later SDK
    yield from unknown_name(call, entry.holder, message, remedy, guess, edits, is_the_sdks=True)


def _guess(call: Call, key: str) -> Guess:
    """A dot means a key inside that keyword's dict."""
    taken = keywords_of(call.request.method) - {"prompt"}  # which is retired
    for outer in sorted(taken & {"reasoning", "text"}):
        inner = key.removeprefix(f"{outer}_")
        if key not in taken and inner in field_names(field_of(["responses.create"], outer)):
            return Guess(f"{outer}.{inner}", is_mistake=True, is_certain=True)
    return guess_name(key, taken)
