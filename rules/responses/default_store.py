from migrator.rule import Example, Hold, Rule, Severity, Steps
from migrator.rule.spec import ResultPart

from .support.call import CALL, Call

rule = Rule(
    "RM613",
    "default-store",
    "Replies are stored, and nothing uses that",
    """
    Responses keeps each request and reply for at least 30 days unless `store=False`. This fires on the first such
    call of a file, where no code of the project continues from, retrieves or lists a stored response. Write
    `store=True` if you want the dashboard's logs.
    """,
    Example(
        """
        client.responses.create(model="gpt-5.5", input="Summarise this contract.")
        """,
        mended="""
        client.responses.create(model="gpt-5.5", input="Summarise this contract.", store=False)
        """,
    ),
    Severity.WARNING,
)

_STATE_SIGNS = {
    "previous_response_id": r"\bprevious_response_id\b",
    "item_reference": "item_reference",
    "responses": r"\bresponses\s*\.\s*(?:with_\w+\s*\.\s*)?(?:retrieve|input_items|cancel|delete)\b",
}


@rule.on(CALL)
def stored(call: Call) -> Steps:
    workspace, module = call.tracer.workspace, call.node.module
    if not _is_stored_idly(call) or workspace.layout.is_test(module.path):
        return
    first = next(other for other in call.review.calls if other.node.module is module and _is_stored_idly(other))
    if first is not call or any(call in other.makers for other in call.review.calls if other.retrieves):
        return
    if not any(workspace.matching(*sign, module.path) for sign in _STATE_SIGNS.items()):
        yield Hold(call.node, "The reply is stored by default, and nothing uses that", "Pass `store=False`.")


def _is_stored_idly(call: Call) -> bool:
    entries = call.request.entries
    keeps_state = entries.gaps or entries.named("store", "conversation", "background", "response_id", "extra_body")
    return not (keeps_state or call.retrieves) and call.goes_to_openai and not call.escapes(ResultPart.ID)
