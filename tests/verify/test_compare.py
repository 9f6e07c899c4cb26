import pytest

from migrator.verify.compare import Difference, compare_requests
from migrator.verify.server import Request

USER = {"role": "user", "content": "Hi"}
SCHEMA = {"type": "object", "properties": {}}
FUNCTION = {"name": "f", "parameters": SCHEMA}
FLAT = {"type": "function", **FUNCTION, "strict": False}


def compare(chat, responses, drop=(), path=""):
    old = Request("chat", {"model": "m", "messages": [USER], **chat}, path)
    return compare_requests(old, Request("responses", {"model": "m", "input": "Hi", "store": False, **responses}), drop)


def image(part):
    return [{"role": "user", "content": [part]}]


@pytest.mark.parametrize(
    ("chat", "responses"),
    [
        ({"n": 1, "stop": None, "top_p": 1, "presence_penalty": 0}, {}),
        ({"max_tokens": 50, "reasoning_effort": "low"}, {"max_output_tokens": 50, "reasoning": {"effort": "low"}}),
        ({"stream": True, "stream_options": {"include_usage": True}}, {"stream": True}),
        ({"logprobs": True}, {"include": ["message.output_text.logprobs"]}),
        ({"messages": [{"role": "system", "content": "Be brief."}, USER]}, {"instructions": "Be brief."}),
        (
            {"messages": image({"type": "image_url", "image_url": {"url": "u"}})},
            {"input": image({"type": "input_image", "image_url": "u", "detail": "auto"})},
        ),
        (
            {"response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}}},
            {"text": {"format": {"type": "json_schema", "name": "n", "schema": SCHEMA, "strict": False}}},
        ),
        (
            {
                "functions": [FUNCTION],
                "function_call": {"name": "f"},
                "messages": [
                    {"role": "assistant", "content": None, "function_call": {"name": "f", "arguments": "{}"}},
                    {"role": "function", "name": "f", "content": "done"},
                ],
            },
            {
                "tools": [FLAT],
                "tool_choice": {"type": "function", "name": "f"},
                "parallel_tool_calls": False,
                "input": [
                    {"type": "reasoning", "id": "rs_1", "summary": []},
                    {"type": "function_call", "call_id": "made_up", "name": "f", "arguments": "{}"},
                    {"type": "function_call_output", "call_id": "made_up", "output": "done"},
                ],
            },
        ),
    ],
)
def test_the_same(chat, responses):
    assert compare(chat, responses) == []


@pytest.mark.parametrize(
    ("chat", "responses", "field"),
    [
        ({}, {"store": None}, "store"),
        ({"seed": 0}, {}, "seed"),
        ({"temperature": 0}, {}, "temperature"),
        ({"top_p": 0}, {"top_p": 0}, "top_p"),
        ({"messages": [{**USER, "name": "ann"}]}, {}, "conversation[0].name"),
        ({"functions": [FUNCTION]}, {"tools": [FLAT]}, "parallel_tool_calls"),
        (
            {"tools": [{"type": "function", "function": FUNCTION}]},
            {"tools": [{"type": "function", **FUNCTION}]},
            "tools[0].strict",
        ),
    ],
)
def test_differs(chat, responses, field):
    assert [difference.field for difference in compare(chat, responses)] == [field]


def commentary(text):
    return {"role": "assistant", "phase": "commentary", "content": [{"type": "output_text", "text": text}]}


@pytest.mark.parametrize(("content", "is_same"), [("Well. Looking.", True), ("Looking.", False), (None, False)])
def test_commentary_before_a_call_is_chats_content(content, is_same):
    call = {"name": "f", "arguments": "{}"}
    message = {
        "role": "assistant",
        "content": content,
        "tool_calls": [{"id": "c", "type": "function", "function": call}],
    }
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
    items = [commentary("Well. "), commentary("Looking."), reasoning, {"type": "function_call", "call_id": "c", **call}]
    assert (compare({"messages": [message]}, {"input": items}) == []) == is_same


def test_commentary_before_an_answer_is_not():
    answer = {"role": "assistant", "content": "Yes."}
    assert compare({"messages": [answer]}, {"input": [commentary("Well."), answer]}) == []


def test_only_what_was_dropped_is_excused():
    chat = {"seed": 1, "stop": "x", "messages": [{**USER, "name": "ann"}]}
    assert compare(chat, {}, drop={"seed", "name"}) == [Difference("stop", "x", None)]


def test_the_azure_deployment_is_the_model():
    assert compare({}, {}, path="/openai/deployments/west/chat/completions") == [Difference("model", "west", "m")]
