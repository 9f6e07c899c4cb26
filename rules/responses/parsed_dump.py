from migrator.rule import Example, Hold, Repair, Rule, Steps
from migrator.rule.edit import replace
from migrator.rule.syntax import Node, frame_of

from .support.call import CALL, Call
from .support.history import is_parsed, makers_of, may_have_type
from .support.inputs import Sent
from .support.ownership import other_user

rule = Rule(
    "RM583",
    "parsed-dump",
    "An item from `parse` is replayed as a dump",
    """
    `parse` and `stream` add `parsed` to each text and `parsed_arguments` to each call. Every dump keeps them,
    `to_dict()` too, and the server refuses them. The SDK leaves them out when it is given the item itself.
    """,
    Example(
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        history = [{"role": "user", "content": "Time?"}]
        response = client.responses.parse(model="gpt-5.5", input=history, tools=tools, store=False)
        history += [item.to_dict() for item in response.output]
        for item in response.output:
            if item.type == "function_call":
                history.append({"type": "function_call_output", "call_id": item.call_id, "output": "noon"})
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
        """
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        history = [{"role": "user", "content": "Time?"}]
        response = client.responses.parse(model="gpt-5.5", input=history, tools=tools, store=False)
        history += [item for item in response.output]
        for item in response.output:
            if item.type == "function_call":
                history.append({"type": "function_call_output", "call_id": item.call_id, "output": "noon"})
        client.responses.create(model="gpt-5.5", input=history, store=False)
        """,
        mended="""
        import json

        PARSED = {"parsed_arguments": True, "content": {"__all__": {"parsed"}}}
        tools = [{"type": "function", "name": "clock", "parameters": None, "strict": False}]
        history = []
        for question in ("Time?", "And now?"):
            history.append({"role": "user", "content": question})
            for offered in (tools, []):
                response = client.responses.parse(model="gpt-5.5", input=history, tools=offered, store=False)
                for item in response.output:
                    history.append(item.model_dump(by_alias=True, exclude_unset=True, exclude=PARSED))
                for item in response.output:
                    if item.type == "function_call":
                        history.append({"type": "function_call_output", "call_id": item.call_id, "output": "noon"})
        print(json.dumps(history))
        """,
    ),
)

_STRIPS_BOTH = "3.42.0"
_PYDANTIC_TOOLS = ("pydantic_function_tool", "pydantic_responses_function_tool")
_BY_HAND = (
    "replay the item itself, or dump it with `model_dump(by_alias=True, exclude_unset=True, "
    'exclude={"parsed_arguments": True, "content": {"__all__": {"parsed"}}})`'
)


@rule.on(CALL)
def dumps(call: Call) -> Steps:
    for item in call.replayed:
        piece = call.outputs.pieces[item.value]
        dump = piece.dump
        if not (dump and is_parsed(call, item)) or not _keeps_a_field(call, item, dump) or not item.is_sure:
            continue
        edits = [replace(dump, dump["func"]["value"])] if dump is item.node and not dump.keyword("exclude") else []
        obstacle = other_user(call.request, dump) if edits else None
        if not call.outputs.is_sure(item.node):
            obstacle = Hold(dump, "Other values reach this code too")
        elif not call.request.allows_sdk(_STRIPS_BOTH):
            obstacle = Hold(dump, f"Only openai {_STRIPS_BOTH} and later leave both fields out themselves")
        remedy = "replay the item itself" if edits and not obstacle else _BY_HAND
        yield Repair(
            dump, "The server refuses the parsed fields that this dump keeps", edits, remedy, obstacle=obstacle
        )


def _keeps_a_field(call: Call, item: Sent, dump: Node) -> bool:
    if dump.keyword("include") or _may_be_cleaned(call, item, dump):
        return False
    keeps_none = not (dump.keyword("exclude_none") or dump.keyword("exclude_defaults"))
    for maker in makers_of(call, item.value):
        has_strict_tool = any(tool.only("strict") or tool.node.calls(*_PYDANTIC_TOOLS) for tool in maker.tools)
        if (has_strict_tool or (keeps_none and maker.offers_functions)) and may_have_type(call, item, "function_call"):
            return True
        if (keeps_none or maker.request.may_set("text_format")) and may_have_type(call, item, "message"):
            return True
    return False


def _may_be_cleaned(call: Call, item: Sent, dump: Node) -> bool:
    """Whether the dump, or a function that gets it, names the parsed fields or takes out what we cannot tell."""
    excluded = dump.keyword("exclude")
    if excluded and not excluded.is_a("Set", "Dict"):
        return True
    frames = {frame_of(use.node) for use in call.tracer.uses(item.node) if not use.within}
    return any(text in ("parsed", "parsed_arguments") for frame in frames for text in frame.strings)
