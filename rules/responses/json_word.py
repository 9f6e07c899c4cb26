from migrator.rule import Example, Hold, Rule, Steps
from migrator.rule.syntax import Node
from migrator.rule.trace import HOLE, ITEM, Box, shown_values

from .support.call import CALL, Call

rule = Rule(
    "RM553",
    "json-word",
    'JSON mode is asked for, and the input never says "JSON"',
    """
    The server refuses a `json_object` format unless the word is in `input`, and `instructions` does not count. Send
    the instructions as a `developer` message instead.

    Where only `instructions` has the word and part of the input is known only at run time, it is a warning.
    """,
    Example(
        """
        text = {"format": {"type": "json_object"}}
        client.responses.create(model="gpt-5.5", instructions="Reply in JSON.", input="Hi", text=text, store=False)
        """,
        mended="""
        text = {"format": {"type": "json_object"}}
        messages = [{"role": "developer", "content": "Reply in JSON."}, {"role": "user", "content": "Hi"}]
        client.responses.create(model="gpt-5.5", input=messages, text=text, store=False)
        """,
    ),
)


@rule.on(CALL)
def word(call: Call) -> Steps:
    formats = [form for text in call.given("text") for form in text.under("format")]
    modes = [form for form in formats if form.only("type") == "json_object" and form.is_sure]
    if not modes or not call.has_openais_api or not call.lacks("previous_response_id", "conversation", "messages"):
        return
    texts = [text for node in _text_nodes(call) for text in _shown(call, node)]
    if not texts or any("json" in text.lower() for text in texts):
        return
    is_all_seen = not any(HOLE in text for text in texts)
    told = (text for entry in call.keywords("instructions") for text in _shown(call, entry.value))
    is_misplaced = any("json" in text.lower() for text in told)
    if is_misplaced:
        advice = "Send the instructions as a `developer` message in `input`."
        yield Hold(modes[0].node, 'Only `instructions` says "JSON"', advice, is_warning=not is_all_seen)
    elif is_all_seen:
        yield Hold(modes[0].node, rule.summary, "Ask for JSON in one of the messages.")


def _text_nodes(call: Call) -> list[Node]:
    """The expressions that make up the input, down to its strings or to what we cannot see into."""
    found, nodes = call.given("input"), []
    for sent in found:
        if isinstance(sent.value, Box) and sent.is_list:
            elements = sent.elements()
            found += [one for one in elements if all(one.value != other.value for other in found)]
            if {*call.tracer.contents(sent.value, ITEM)} - {one.value for one in elements}:
                nodes.append(sent.given)
        elif sent.entries:
            found += [*sent.under("content"), *sent.under("text"), *sent.under("output")]
        else:
            nodes.append(sent.given)
    return nodes


def _shown(call: Call, node: Node) -> list[str]:
    """The texts that an expression may be, with a hole for each piece that is known only at run time."""
    values = [shown.value for shown in shown_values(call.tracer, node) if shown.value is not None]
    pieces = [text for value in call.tracer.origins(node) if isinstance(value, Node) for text in value.strings]
    return [*(value if isinstance(value, str) else HOLE for value in values), *pieces]
