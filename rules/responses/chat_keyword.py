from migrator.rule import Example, Hold, Keyword, Repair, Rule, Steps, ask_all, plain_items
from migrator.rule.calls import Entry, dict_entries
from migrator.rule.edit import Edit, add_pair, pass_through
from migrator.rule.spec import NO_OPS, RENAMED
from migrator.rule.trace import Box, Unknown

from .support.call import CALL, Call
from .support.inputs import edits_among
from .support.ownership import other_keyword_user

rule = Rule(
    "RM501",
    "chat-keyword",
    "A Responses call has a Chat keyword",
    """
    `messages`, `max_tokens`, `response_format` and the other keywords that only Chat Completions has raise a
    `TypeError`. `fix` gives each its Responses form, as a migration would. A keyword with no equivalent, such as
    `seed`, goes if it asks for nothing or if `--drop` names it.
    """,
    Example(
        """
        client.responses.create(model="gpt-5.5", input="Hi", max_tokens=200, store=False)
        """,
        """
        client.responses.create(model="gpt-5.5", input="Hi", max_output_tokens=200, store=False)
        """,
    ),
)

_SHARED = ("top_p", "extra_body")
_NEW_NAMES = {**RENAMED, "logprobs": "include"}
CHAT_ONLY = (*_NEW_NAMES, *(key for key in NO_OPS if key not in _SHARED))


@rule.on(CALL)
def keywords(call: Call) -> Steps:
    for entry in call.keywords(*CHAT_ONLY):
        is_class = entry.key == "response_format" and call.request.parses and not _is_dict(call, entry)
        target = "text_format" if is_class else _NEW_NAMES.get(entry.key, "")
        edits, obstacle = _edits(call, entry, target)
        remedy = f"pass it as `{target}`" if target else "remove it"
        obstacle = obstacle or other_keyword_user(call.request, entry)
        yield Repair(entry.holder, f"Responses has no `{entry.key}`", edits, remedy, obstacle=obstacle)


def _is_dict(call: Call, entry: Entry) -> bool:
    return any(isinstance(value, Box) for value in call.tracer.origins(entry.value))


def _is_unseen_history(call: Call, entry: Entry) -> bool:
    """Messages that we cannot see, such as saved ones, may have Chat's shape."""
    is_unseen = all(isinstance(sent.value, Unknown) or sent.node.kind == "Call" for sent in call.given(entry.key))
    return is_unseen and not call.histories and not entry.box and call.request.settings.adapters


def _edits(call: Call, entry: Entry, target: str) -> tuple[list[Edit], Hold | None]:
    setting, (keyword, _, inner_key) = Keyword(call.request, entry), target.partition(".")
    if entry.key in ("functions", "function_call") and call.request.may_set(entry.key):
        return [], Hold(entry.holder, "Each function must become a tool, and only you can choose its `strict`")
    rivals = [other for other in call.request.entries.named(keyword) if other.may_meet(entry)]
    is_opaque = target == "text.format" and not _is_dict(call, entry) and call.request.may_set(entry.key)
    if rivals and setting.literals != [None]:
        rival = rivals[0]
        items = plain_items(rival.value, dict_entries(call.tracer, call.tracer.origins(rival.value), rival.value))
        is_beside = len(rivals) == 1 and rival.holder.parent is entry.holder.parent
        if inner_key and items and inner_key not in items and is_beside and not is_opaque:
            return [setting.removed(), add_pair(rival.value, inner_key, entry.value)], None
        return [], Hold(rival.holder, f"The call has `{keyword}` too")
    if rivals:
        return [setting.removed()], None
    edits, obstacle = edits_among(step for _, step in ask_all(("setting", entry.key), setting))
    if is_opaque and not obstacle:
        if not call.request.settings.adapters or entry.box:
            return [], Hold(entry.value, "We cannot tell what shape this format has")
        edits.append(pass_through("to_format", entry.value))
    if entry.key == "messages" and edits and _is_unseen_history(call, entry):
        edits.append(pass_through("to_input", entry.value))
    return edits, obstacle
