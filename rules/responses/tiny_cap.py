from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.calls import Entry, dict_entries, tiny_caps
from migrator.rule.spec import MIN_OUTPUT_TOKENS
from migrator.rule.syntax import NOT_CONSTANT, Node, comparison_of, frame_of, is_condition, none_test

from .support.call import CALL, Call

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
        mended="""
        client.responses.create(model="gpt-5.5", input="ping", max_output_tokens=16, store=False)
        """,
    ),
)


@rule.on(CALL)
def cap(call: Call) -> Steps:
    for entry in call.keywords("max_output_tokens"):
        low = tiny_caps(call.tracer, entry.value)
        is_zero = not any(cap.value for cap in low)
        if low and not _is_vetted(entry.value, is_zero=is_zero) and not _is_overwritten(call, entry):
            cap = f"{low[0].value:g}{low[0].source}"
            message = f"The cap may be {cap}, and Responses refuses any under {MIN_OUTPUT_TOKENS}"
            yield Hold(entry.holder, message, f"Raise it to at least {MIN_OUTPUT_TOKENS}.")


def _is_overwritten(call: Call, entry: Entry) -> bool:
    """Whether a later entry takes this one's place on every way to the call."""
    if not entry.box:
        return False
    for other in call.keywords(entry.key):
        holder = other.holder
        if other == entry or other.box is None or holder.module is not call.node.module:
            continue
        is_local = frame_of(entry.holder) is frame_of(holder)
        is_between = holder.start < call.node.end and (not is_local or entry.holder.end <= holder.start)
        is_on_the_way = any(statement.contains(call.node) for statement in holder.statement.siblings)
        if is_between and is_on_the_way and _replaces(call, other, entry):
            return True
    return False


def _replaces(call: Call, later: Entry, entry: Entry) -> bool:
    """Whether it is written into the dict that has the entry, or after that dict is unpacked into another."""
    holder = later.holder
    if holder.kind == "Arg" and not holder.text:  # `setdefault`
        return False
    if holder.kind == "Subscript" or (holder.kind == "Arg" and holder.parent["func"].text == "update"):
        boxes = call.tracer.origins((holder if holder.kind == "Subscript" else holder.parent["func"])["value"])
    else:
        before = holder.siblings[: holder.siblings.index(holder)]
        copied = (node["value"] for node in before if node.kind == "StarredDictElement" or holder.kind == "Arg")
        boxes = [box for node in copied for box in call.tracer.origins(node)]
    return entry in dict_entries(call.tracer, boxes, holder).found


def _is_vetted(cap: Node, *, is_zero: bool) -> bool:
    """Code that compares the cap or adds to it may keep a low one from the call. So does a test of a cap of 0."""
    named = {node.dotted for node in cap.walk() if node.dotted and node.constant is NOT_CONSTANT}
    for node in (node for node in frame_of(cap).walk() if node.dotted in named):
        is_compared = comparison_of(node) is not None and none_test(node) is None
        if is_compared or node.is_in("AugAssign", "target") or (is_zero and is_condition(node)):
            return True
    return False
