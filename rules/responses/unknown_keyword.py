from migrator.rule import Example, Repair, Rule, Steps
from migrator.rule.calls import Entry, Make
from migrator.rule.edit import Layer, rename, wrap
from migrator.rule.spec import field_names, field_of, keywords_of

from .chat_keyword import CHAT_ONLY
from .support.call import CALL, Call
from .support.names import guess_name, listed, unknown_name
from .support.ownership import other_keyword_user

rule = Rule(
    "RM540",
    "unknown-keyword",
    "A Responses call has a keyword that its method lacks",
    """
    The SDK raises a `TypeError`. The keyword may be misspelt, belong to another method, as `text_format` does to
    `parse`, or belong inside `reasoning` or `text`. `fix` mends a spelling, and moves a key into its dict.

    A name that resembles none of the SDK's may be new, and is a warning.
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

_METHODS = ("create", "parse", "stream")
# Tracing libraries take their own keywords out of the call.
_TRACING_PREFIXES = ("langfuse_", "langsmith_", "opik_", "posthog_", "span_info")
_LANGFUSE_KEYWORDS = ("name", "trace_id", "parent_observation_id", "session_id", "user_id", "tags")


@rule.on(CALL)
def keywords(call: Call) -> Steps:
    method = call.request.method
    taken = keywords_of(method)
    for entry in call.keywords(*(call.request.entries.keys - taken - {*CHAT_ONLY})):
        key = entry.key
        if call.is_beta or key.startswith(_TRACING_PREFIXES) or (key in _LANGFUSE_KEYWORDS and _uses_langfuse(call)):
            continue
        message = f"`responses.{method}` has no keyword `{key}`"
        if key == "stream":
            yield Repair(entry.holder, message, [], "remove it, as this method always streams")
        elif others := [
            other for other in _METHODS if key in keywords_of(other) and not call.retrieves and key != "response_id"
        ]:
            yield Repair(entry.holder, message, [], f"call {listed(others)} instead, or remove it")
        else:
            yield from _misplaced(call, entry, message, taken)


def _uses_langfuse(call: Call) -> bool:
    return bool(call.tracer.workspace.matching("langfuse", r"\blangfuse\.openai\b", call.node.module.path))


def _misplaced(call: Call, entry: Entry, message: str, taken: set[str]) -> Steps:
    guess = guess_name(entry.key, taken)
    target, edits = guess.right, [rename(entry.name, guess.right)] if guess.is_certain else []
    remedy = f"pass it as `{target}`" if target else "remove it, or put it in `extra_body` if your server takes it"
    if guess.right and not guess.is_certain:
        remedy = f"use `{target}` if that is what you mean, or remove it"
    for outer in sorted(taken & {"reasoning", "text"}):
        inner = entry.key.removeprefix(f"{outer}_")
        if inner in field_names(field_of(["responses.create"], outer)):
            guess, target = guess._replace(is_mistake=True), outer
            remedy = f'pass it as `{outer}={{"{inner}": ...}}`'
            edits = [rename(entry.name, outer), wrap(entry.value, [f'{{"{inner}": '], ["}"], layer=Layer.ENCLOSE)]
    rivals = {key for key in call.request.entries.keys - {entry.key} if key not in taken or key == target}
    if rivals & {target} or call.request.entries.gaps or other_keyword_user(call.request, entry):
        edits = []
    # A client that we cannot trace may be a wrapper with keywords of its own.
    if not guess.is_certain and not any(client.make is Make.SDK for client in call.request.clients):
        guess = guess._replace(is_mistake=guess.is_mistake and bool(guess.right))
    yield from unknown_name(call, entry.holder, message, remedy, guess, edits, is_the_sdks=True)
