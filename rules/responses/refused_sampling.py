from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.calls import Entry
from migrator.rule.spec import LOGPROBS_INCLUDE
from migrator.rule.syntax import NOT_CONSTANT

from .support.call import CALL, Call

rule = Rule(
    "RM554",
    "refused-sampling",
    "A sampling setting is given beside a reasoning effort",
    """
    While a model reasons, the server refuses `top_p`, log probabilities and any `temperature` but 1. Remove them, or
    set the effort to `none` on a model that has it. A value out of range is refused on every model.

    It is a warning where the effort is only the model's default, or the value is known only at run time.
    """,
    Example(
        """
        client.responses.create(model="gpt-5.5", input="Hi", reasoning={"effort": "low"}, temperature=0, store=False)
        """,
        mended="""
        client.responses.create(model="gpt-5.5", input="Hi", reasoning={"effort": "low"}, store=False)
        """,
    ),
)

_HIGHEST = {"temperature": 2, "top_p": 1, "top_logprobs": 20}
_DEFAULTS = {"temperature": 1, "top_p": 1, "top_logprobs": 0}
_ADVICE = 'Remove it, or pass `reasoning={"effort": "none"}` to a model that has that effort.'


@rule.on(CALL)
def ranges(call: Call) -> Steps:
    for key, highest in _HIGHEST.items():
        entry, values = _only_entry(call, key), call.request.literals(key)
        if entry and all(isinstance(value, int | float) and not 0 <= value <= highest for value in values):
            yield Hold(entry.holder, f"`{key}` is out of range", f"Give a value from 0 to {highest}.")


@rule.on(CALL)
def beside_reasoning(call: Call) -> Steps:
    for key in (*_DEFAULTS, "include"):
        entry, values = _only_entry(call, key), call.request.literals(key)
        refused = [value for value in values if _is_refused(key, value)]
        if entry is None or not refused:
            continue
        subject = "Log probabilities are" if key == "include" else f"`{key}` is"
        effort = _effort(call)
        # A wrapper that passes on whichever of the two it is given is fine, so one must be set whenever the other is.
        if effort and (_is_always_set(call, effort) or (refused == values and _is_set_with(call, entry, effort))):
            is_unseen = all(value is NOT_CONSTANT for value in refused)
            yield Hold(entry.holder, f"{subject} refused beside a reasoning effort", _ADVICE, is_warning=is_unseen)
        elif refused == values and _is_always_set(call, entry) and _reasons_by_default(call):
            yield Hold(entry.holder, f"{subject} refused, as this model reasons by default", _ADVICE, is_warning=True)


def _only_entry(call: Call, key: str) -> Entry | None:
    """Of several, one may take another's place."""
    entries = call.keywords(key)
    return entries[0] if len(entries) == 1 and call.has_openais_api else None


def _is_refused(key: str, value: object) -> bool:
    if key == "include":
        return isinstance(value, list) and LOGPROBS_INCLUDE in value
    return value not in (None, _DEFAULTS[key])


def _effort(call: Call) -> Entry | None:
    """The `reasoning` keyword, if it turns reasoning on whenever it is given."""
    efforts = [sent.constants("effort") if sent.entries else set() for sent in call.given("reasoning")]
    is_on = all(one and one.isdisjoint({"none", None, NOT_CONSTANT}) for one in efforts)
    return _only_entry(call, "reasoning") if efforts and is_on else None


def _reasons_by_default(call: Call) -> bool:
    return call.lacks("reasoning", "extra_body") and call.reasons and len(call.request.literals("model")) == 1


def _is_always_set(call: Call, entry: Entry) -> bool:
    is_stored_first = entry.holder.kind == "Subscript" and entry.holder.statement in call.node.statement.siblings
    return is_stored_first or call.request.always_sets(entry.key)


def _is_set_with(call: Call, setting: Entry, effort: Entry) -> bool:
    is_in_one_block = setting.box == effort.box and setting.holder.statement in effort.holder.statement.siblings
    return is_in_one_block or _is_always_set(call, setting)
