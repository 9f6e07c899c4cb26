"""Messages, tools and formats."""

import copy
from collections import deque

import openai
import pydantic
import pytest

from migrator.runtime.messages import pair_function_calls, to_content, to_input
from migrator.runtime.tools import functions_to_tools, to_format, to_tool_choice, to_tools
from migrator.verify.compare import compare_requests
from migrator.verify.server import Reply, ToolCall

ASK = {"role": "user", "content": "Weather?"}
SPEC = {"name": "Weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
TOOL = {"type": "function", "function": SPEC}


class Weather(pydantic.BaseModel):
    city: str


@pytest.mark.parametrize("keep", [lambda reply: reply, lambda reply: reply.model_dump(), dict])
@pytest.mark.parametrize("reply", [Reply(text="Looking.", calls=[ToolCall("Weather")] * 2), Reply(refusal="No.")])
def test_a_chat_reply_can_be_sent_back_however_it_was_kept(server, client, reply, keep):
    server.play([reply])
    message = client.chat.completions.create(model="m", messages=[ASK], tools=[TOOL]).choices[0].message
    results = [
        {"role": "tool", "tool_call_id": c.id, "name": "Weather", "content": "sun"} for c in message.tool_calls or []
    ]
    client.chat.completions.create(model="m", messages=[ASK, message, *results])
    client.responses.create(model="m", input=to_input(deque([ASK, keep(message), *results])), store=False)
    assert compare_requests(*server.requests[1:]) == []


def test_what_parsing_added_to_a_reply_goes(server, client):
    server.play([Reply(text='{"city": "Oslo"}', calls=[ToolCall("Weather", '{"city": "Oslo"}')])])
    tools = [openai.pydantic_function_tool(Weather)]
    parsed = client.beta.chat.completions.parse(model="m", messages=[ASK], tools=tools, response_format=Weather)
    assert to_input([parsed.choices[0].message]) == [
        {"role": "assistant", "content": '{"city": "Oslo"}'},
        {"type": "function_call", "call_id": "call_1_0", "name": "Weather", "arguments": '{"city": "Oslo"}'},
    ]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({**ASK, "name": "ada"}, "name"),
        ({"role": "assistant", "content": "Hi", "name": "bot"}, "name"),
        ({"role": "assistant", "audio": {"id": "audio_1"}}, "audio"),
        ({"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}}, "function_call"),
    ],
)
def test_nothing_is_lost_silently(message, cause):
    with pytest.raises(ValueError, match=cause):
        to_input([message, ASK])


def test_keys_that_chat_ignored_go():
    assert to_input([{**ASK, "avatar": "owl"}]) == [ASK]
    assert to_content([{"type": "text", "text": "Hi", "meta": {"a": 1}}]) == [{"type": "input_text", "text": "Hi"}]
    assert functions_to_tools([{**SPEC, "required": ["city"]}]) == functions_to_tools([SPEC])


def test_what_a_server_may_read_is_left_for_it_to_judge():
    audio, cached = {"type": "input_audio", "input_audio": {"data": ""}}, {"cache_control": {"type": "ephemeral"}}
    parts = to_content([audio, {"type": "text", "text": "Hi", **cached}])
    assert parts == [audio, {"type": "input_text", "text": "Hi", **cached}]


def test_names_go_only_with_consent():
    assert to_input([{**ASK, "name": "ada"}], drop_names=True) == [ASK]


def test_responses_items_pass_through(server, client):
    server.play([Reply(text="Looking.", commentary="Hm.", calls=[ToolCall("Weather")])])
    output = client.responses.create(model="m", input="Hi", tools=to_tools([TOOL])).output
    result = {"type": "function_call_output", "call_id": "call_1_0", "output": "sun"}
    items = [{"role": "user", "content": [{"type": "input_text", "text": "Hi"}]}, *output, result]
    assert to_input(items) == items


def test_a_legacy_result_with_no_call_gets_one(server, client):
    messages = pair_function_calls([ASK, {"role": "function", "name": "f", "content": "sun"}])
    client.responses.create(model="m", input=to_input(messages))
    _, call, result = server.requests[0].body["input"]
    assert (call["name"], call["call_id"], result["output"]) == ("f", result["call_id"], "sun")


def test_the_caller_keeps_its_own_values():
    image = {"type": "image_url", "image_url": {"url": "u"}}
    form = {"type": "json_schema", "json_schema": {"name": "n", "schema": {}}}
    values = [
        {"role": "user", "name": "ada", "content": [image, {"type": "file", "file": {"file_id": "f"}}]},
        TOOL,
        form,
    ]
    before = copy.deepcopy(values)
    to_input(values[:1], drop_names=True), to_tools([TOOL]), to_tool_choice(TOOL), to_format(form)
    assert values == before


@pytest.mark.parametrize("nothing", [None, openai.NOT_GIVEN, openai.Omit()])
@pytest.mark.parametrize("convert", [to_tools, functions_to_tools])
def test_nothing_leaves_the_keyword_out(server, client, nothing, convert):
    keywords = {"tools": convert(nothing), "tool_choice": to_tool_choice(nothing)}
    client.responses.parse(model="m", input="Hi", text={"format": to_format(nothing)}, **keywords)
    assert server.requests[0].body == {"model": "m", "input": "Hi", "text": {"format": {"type": "text"}}}


def test_a_pydantic_tool_is_flat_and_keeps_its_parsing(server, client):
    server.play([Reply(calls=[ToolCall("Weather", '{"city": "Oslo"}')])])
    tools = to_tools([openai.pydantic_function_tool(Weather)])
    client.responses.create(model="m", input="Hi", tools=tools)
    assert server.requests[0].body["tools"][0]["strict"] is True
    tools = to_tools([openai.pydantic_function_tool(Weather)], parses=True)
    assert client.responses.parse(model="m", input="Hi", tools=tools).output[-1].parsed_arguments == Weather(
        city="Oslo"
    )


def test_a_format_without_a_schema_raises():
    with pytest.raises(ValueError, match="schema"):
        to_format({"type": "json_schema", "json_schema": {"name": "n"}})
