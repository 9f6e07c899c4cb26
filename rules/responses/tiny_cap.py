from migrator.adapters.runtime.mapping import MIN_OUTPUT_TOKENS
from migrator.api.entries import literals
from migrator.index.contexts import comparison_of, is_tested
from migrator.index.scopes import frame_of
from migrator.index.tree import NOT_CONSTANT, Node
from migrator.lint.call import CALL, Call
from migrator.rule import Example, Hold, Rule, Steps

rule = Rule(
    "RM503",
    "tiny-cap",
    "`max_output_tokens` is under 16",
    """
    The server refuses the call, so a health check or a one-word classifier always fails. A higher cap changes what
    may come back, so `fix` leaves it to you.
    """,
    Example(
        """
        client.responses.create(model="gpt-5.5", input="ping", max_output_tokens=1, store=False)
        """,
    ),
)


@rule.on(CALL)
def cap(call: Call) -> Steps:
    for entry in call.keywords("max_output_tokens"):
        caps = literals(call.tracer, entry.value)
        # Code that tests the cap may keep a low one from the call; 0 often stands for none.
        low = [cap for cap in caps if isinstance(cap, int) and cap < MIN_OUTPUT_TOKENS]
        if low and not _is_vetted(entry.value, not any(low)):
            message = f"The cap may be {low[0]}, and Responses refuses any under {MIN_OUTPUT_TOKENS}"
            yield Hold(entry.holder, message, f"Raise it to at least {MIN_OUTPUT_TOKENS}.")


def _is_vetted(cap: Node, is_zero: bool) -> bool:
    named = {node.code for node in cap.walk() if node.dotted and node.constant is NOT_CONSTANT}
    mentions = (node for node in frame_of(cap).walk() if node.dotted in named)
    return any(_is_ordered(node) or (is_zero and is_tested(node)) for node in mentions)


def _is_ordered(node: Node) -> bool:
    compared = comparison_of(node)
    return compared is not None and compared.operator.startswith(("Less", "Greater"))
