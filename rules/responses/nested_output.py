from migrator.rule import Example, Hold, Repair, Request, Rule, Steps
from migrator.rule.calls import Api, observers
from migrator.rule.edit import Edit, Layer, rename, wrap
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, conditions
from migrator.rule.trace import ITEM, Box

from .support.call import CALL, Call
from .support.inputs import Sent

rule = Rule(
    "RM517",
    "nested-output",
    "`output` goes into the history as one item",
    """
    `response.output` is a list, so `append` nests it and the server refuses the next request. Use `extend` or `+=`.
    """,
    Example(
        """
        history = []
        for question in ("Hi", "And then?"):
            history.append({"role": "user", "content": question})
            response = client.responses.create(model="gpt-5.5", input=history, store=False)
            history.append(response.output)
        """,
        """
        history = []
        for question in ("Hi", "And then?"):
            history.append({"role": "user", "content": question})
            response = client.responses.create(model="gpt-5.5", input=history, store=False)
            history.extend(response.output)
        """,
    ),
)


@rule.on(CALL)
def items(call: Call) -> Steps:
    for item in call.items:
        is_response = call.piece(item, ResultPart.RESPONSE) is not None
        if (
            not (is_response or call.piece(item, ResultPart.OUTPUT) or _is_list_of_items(call, item))
            or not item.is_sure
        ):
            continue
        given, edits = item.given, _spliced(item.given)
        if is_response:
            is_plain = call.outputs.is_sure(given) and given.dotted
            edits = [*edits, wrap(given, [], [".output"])] if edits and is_plain else []
        elif len(call.tracer.origins(given)) > 1 and not call.outputs.pieces_at(given, ResultPart.OUTPUT):
            edits = []
        whole = given.parent.parent if given.parent.kind == "Arg" else given
        message = (
            "A whole Response is no input item" if is_response else "A list of output items is nested in the input"
        )
        yield Repair(whole, message, edits, "add the items of `output` one by one", obstacle=_chat_user(call, given))


def _is_list_of_items(call: Call, item: Sent) -> bool:
    box = item.value
    if any(test.mentions("isinstance") for test, _ in conditions(item.node)):
        return False  # a converter makes a list only of a list
    inside = call.tracer.contents(box, ITEM) if isinstance(box, Box) and box.kind == "list" else []
    return any((piece := call.outputs.pieces.get(value)) and piece.shape is ResultPart.ITEM for value in inside)


def _spliced(given: Node) -> list[Edit]:
    if given.is_in("List", "elements"):
        return [wrap(given, ["*"], [], layer=Layer.ENCLOSE)] if not given.is_a("BooleanOperation", "IfExp") else []
    method = given.parent.parent.get("func")
    return [rename(method, "extend")] if method and method.kind == "Attribute" and method.text == "append" else []


def _chat_user(call: Call, given: Node) -> Hold | None:
    for observer in observers(call.request.requests, given):
        if isinstance(observer, Request) and observer.site.api is not Api.RESPONSES:
            return Hold(observer.node, "A call to Chat Completions gets this list too")
    return None
