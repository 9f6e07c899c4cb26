from migrator.rule import Example, Repair, Rule, Steps
from migrator.rule.edit import replace
from migrator.rule.spec import ResultPart
from migrator.rule.syntax import Node, frame_of, variable_of

from .support.call import CALL, Call
from .support.outputs import ResultUse

rule = Rule(
    "RM514",
    "dumped-output-text",
    "`output_text` is read from a dump",
    """
    `output_text` is a property of the SDK's object. It is not in `model_dump()`, `to_dict()` or the raw JSON, so the
    key raises, and `.get` silently finds nothing.
    """,
    Example(
        """
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        data = response.model_dump()
        print(data["id"], data["output_text"])
        """,
        """
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        data = response.model_dump()
        print(data["id"], response.output_text)
        """,
    ),
)


@rule.on(CALL)
def reads(call: Call) -> Steps:
    for use, field in call.misreads(ResultPart.RESPONSE, "output_text", "output"):
        if use.dump and field.spelling in ("key", "get"):
            response = _response(call, use, use.dump)
            edits = [replace(field.node, response, ".output_text")] if response else []
            remedy = "read it from the Response itself"
            yield Repair(field.node, "A dump has no `output_text`", edits, remedy, obstacle=call.mixed(use))


def _response(call: Call, use: ResultUse, dump: Node) -> Node | None:
    """The expression that was dumped, if it means the same where the dump is read."""
    response = dump["func"].get("value")
    if response is None or not call.outputs.pieces_at(response, ResultPart.RESPONSE):
        return None
    if use.node is dump:
        return response
    is_only_dump = frame_of(use.node) is frame_of(dump) and call.tracer.origins(use.node) == [dump]
    if response.kind != "Name" or not is_only_dump:
        return None
    is_straight = any(statement.contains(use.node) for statement in dump.statement.siblings)
    end = loop.end if (loop := use.node.enclosing("For", "While")) and not loop.contains(dump) else use.node.start
    is_rebound = any(dump.start < node.start < end for node in variable_of(response).definitions)
    return response if is_straight and dump.start < use.node.start and not is_rebound else None
