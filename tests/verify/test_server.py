import json
import random

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from migrator.verify.compare import compare_requests
from migrator.verify.scenarios import Occasion
from migrator.verify.server import Citation, Reply, Server, ToolCall

USER = {"role": "user", "content": "Hi"}
CALL = {"type": "function_call", "call_id": "call_1", "name": "f", "arguments": "{}"}
RESULT = {"type": "function_call_output", "call_id": "call_1", "output": "done"}
TOOL = {"type": "function", "name": "f", "parameters": None, "strict": False}
EVENT = TypeAdapter(ResponseStreamEvent)


@pytest.fixture(scope="module")
def running():
    with Server() as server, openai.OpenAI(base_url=server.base_url, api_key="secret") as client:
        yield server, client


@pytest.fixture
def server(running):
    running[0].play([Reply(text="Hello there.")])
    return running[0]


@pytest.fixture
def client(running, server):
    return running[1]


@pytest.mark.parametrize(
    "reply",
    [
        Reply(text="Hello there.", citations=[Citation("https://example.com", "Example", 0, 5)]),
        Reply(text="Hello", commentary="Let me see."),
        Reply(refusal="No."),
        Reply(text="Hel", cut="length"),
        Reply(cut="content_filter"),
        Reply(text="Looking.", calls=[ToolCall("f", '{"a": 1}'), ToolCall("f")]),
    ],
)
def test_replies_are_valid_for_the_types_of_the_sdk(server, client, reply):
    server.play([reply])
    chat = {"model": "m", "messages": [USER], "logprobs": True, "top_logprobs": 2}
    responses = {"model": "m", "input": "Hi", "include": ["message.output_text.logprobs"], "top_logprobs": 2}

    completion = ChatCompletion.model_validate(client.chat.completions.create(**chat).to_dict())
    chunks = [
        ChatCompletionChunk.model_validate(c.to_dict()) for c in client.chat.completions.create(**chat, stream=True)
    ]
    response = Response.model_validate(client.responses.create(**responses).to_dict())
    events = [EVENT.validate_python(event.to_dict()) for event in client.responses.create(**responses, stream=True)]

    assert completion.choices[0].message.content == reply.text
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == (reply.text or "")
    assert response.output_text == (reply.commentary or "") + (reply.text or "")
    assert "".join(e.delta for e in events if e.type == "response.output_text.delta") == response.output_text
    assert events[-1].type == ("response.incomplete" if reply.cut else "response.completed")


def test_the_stream_helpers_rebuild_tool_calls(server, client):
    server.play([Reply(calls=[ToolCall("f", '{"town": "Leeds"}')])])
    with client.chat.completions.stream(model="m", messages=[USER]) as stream:
        (old,) = stream.get_final_completion().choices[0].message.tool_calls
    with client.responses.stream(model="m", input="Hi") as stream:
        _, new = stream.get_final_response().output
    assert old.function.arguments == new.arguments == '{"town": "Leeds"}'


def test_the_last_reply_repeats_and_no_key_is_kept(server, client):
    server.play([Reply(text="one"), Reply(text="two")])
    assert [client.responses.create(model="m", input="Hi").output_text for _ in range(3)] == ["one", "two", "two"]
    assert "secret" not in repr(server.requests)


def test_an_overflow_comes_from_the_chat_call_but_inside_the_responses_stream(server, client):
    server.play([Reply(error="context_length_exceeded", error_form="flat")])
    with pytest.raises(openai.BadRequestError):
        client.chat.completions.create(model="m", messages=[USER], stream=True)
    *_, last = client.responses.create(model="m", input="Hi", stream=True)
    assert (last.type, last.code) == ("error", "context_length_exceeded")


def test_a_broken_stream_raises_on_responses_only_in_the_nested_form(server, client):
    server.play([Reply(text="Hello", error="server_error")])
    with pytest.raises(openai.APIError):
        list(client.chat.completions.create(model="m", messages=[USER], stream=True))
    assert list(client.responses.create(model="m", input="Hi", stream=True))[-1].type == "response.failed"
    server.play([Reply(text="Hello", error="server_error", error_form="nested")])
    with pytest.raises(openai.APIError):
        list(client.responses.create(model="m", input="Hi", stream=True))


def test_a_failed_reply_raises_only_on_chat(server, client):
    server.play([Reply(failed=True)])
    with pytest.raises(openai.InternalServerError):
        client.chat.completions.create(model="m", messages=[USER])
    response = Response.model_validate(client.responses.create(model="m", input="Hi").to_dict())
    assert (response.status, response.error.code, response.output) == ("failed", "server_error", [])
    events = client.responses.create(model="m", input="Hi", stream=True)
    assert [event.response.status for event in events] == ["in_progress", "in_progress", "failed"]


@pytest.mark.parametrize(
    ("error", "code", "statuses", "only_on_chat"),
    [
        ("unknown_model", "model_not_found", (404, 400), "do not have access"),
        ("overflow", "context_length_exceeded", (400, 400), "maximum context length"),
        ("azure_filter", "content_filter", (400, 400), "innererror"),
    ],
)
def test_the_apis_report_one_cause_differently(server, client, error, code, statuses, only_on_chat):
    server.play([Reply(error=error)])
    with pytest.raises(openai.APIStatusError) as old:
        client.chat.completions.create(model="m", messages=[USER])
    with pytest.raises(openai.APIStatusError) as new:
        client.responses.create(model="m", input="Hi")
    assert old.value.code == new.value.code == code
    assert (old.value.status_code, new.value.status_code) == statuses
    assert only_on_chat in str(old.value.body)
    assert only_on_chat not in str(new.value.body)


@pytest.mark.parametrize(
    ("reply", "content", "output"),
    [
        (Reply(text=""), "", [("reasoning", None), ("message", None)]),
        (Reply(), "", [("reasoning", None)]),
        (Reply(cut="length"), "", [("reasoning", None)]),
        (Reply(cut="content_filter", reasoning=False), None, []),
        (
            Reply(text="Looking.", calls=[ToolCall("f")], reasoning=False),
            "Looking.",
            [("message", "commentary"), ("function_call", None)],
        ),
    ],
)
def test_replies_without_an_answer(server, client, reply, content, output):
    server.play([reply])
    assert client.chat.completions.create(model="m", messages=[USER]).choices[0].message.content == content
    items = client.responses.create(model="m", input="Hi").output
    assert [(item.type, getattr(item, "phase", None)) for item in items] == output


@pytest.mark.parametrize(("count", "opens_at_once"), [(1, True), (2, False)])
def test_only_a_lone_call_opens_in_the_first_chunk(server, client, count, opens_at_once):
    server.play([Reply(calls=[ToolCall("f")] * count)])
    first = next(client.chat.completions.create(model="m", messages=[USER], stream=True)).choices[0].delta
    assert (first.role, first.content, bool(first.tool_calls)) == ("assistant", None, opens_at_once)


@pytest.mark.parametrize(("finish", "reason"), [(None, "tool_calls"), ("stop", "stop")])
def test_the_finish_reason_after_a_forced_tool(server, client, finish, reason):
    server.play([Reply(calls=[ToolCall("f")], finish=finish)])
    tool = {"type": "function", "function": {"name": "f"}}
    completion = client.chat.completions.create(model="m", messages=[USER], tools=[tool], tool_choice=tool)
    assert completion.choices[0].finish_reason == reason


def test_reasoning_is_refused_under_another_key(client):
    history = [USER, *client.responses.create(model="m", input="Hi", store=False).output, USER]
    assert client.responses.create(model="m", input=history).status == "completed"
    with pytest.raises(openai.BadRequestError, match="could not be verified"):
        client.with_options(api_key="another").responses.create(model="m", input=history)


def test_embeddings_depend_on_the_text_alone(client):
    first, second, again = client.embeddings.create(model="m", input=["a", "b", "a"], dimensions=4).data
    assert first.embedding == again.embedding != second.embedding
    assert len(first.embedding) == 4


def damaged(value, rng):
    """The value with one member, at any depth, replaced or removed."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.15:
        return rng.choice([None, 0, "", "x", True, [], {}, [None], [[]], {"type": []}, {"type": "function"}])
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = damaged(value[key], rng)
    return value


@pytest.mark.parametrize("route", ["/v1/chat/completions", "/v1/responses"])
def test_a_damaged_request_is_answered_or_refused_and_can_be_compared(route):
    function = {"name": "f", "arguments": "{}", "parameters": {"type": "object", "properties": {"a": {"enum": [1]}}}}
    called = {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]}
    nested = {"type": "function", "function": function}
    bodies = {
        "/v1/chat/completions": {
            "messages": [
                called,
                {"role": "tool", "tool_call_id": "c", "content": [{"type": "text", "text": "x"}]},
                USER,
            ],
            "tools": [nested],
            "tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [nested]}},
            "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": function["parameters"]}},
            "stream_options": {"include_usage": True},
        },
        "/v1/responses": {
            "input": [CALL, RESULT, *user_part({"type": "input_image", "image_url": "u"})["input"]],
            "tools": [TOOL],
            "tool_choice": {"type": "function", "name": "f"},
            "text": {"format": {"type": "json_schema", "name": "n", "schema": function["parameters"]}},
            "include": ["message.output_text.logprobs"],
        },
    }
    server, rng, statuses = Server(), random.Random(0), set()
    for _ in range(300):
        server.play(lambda request: Occasion(request).ordinary())
        body = damaged({"model": "m", "stream": True, **bodies[route]}, rng)
        statuses.add(server.answer("POST", route, {}, json.dumps(body).encode()).status)
        assert compare_requests(server.requests[0], server.requests[0], {"name"}) == []
    assert statuses == {200, 400}


def test_azure_routes(server):
    azure = openai.AzureOpenAI(
        azure_endpoint=server.url, api_key="x", api_version="2025-04-01-preview", azure_deployment="west"
    )
    assert azure.chat.completions.create(model="m", messages=[USER]).model == "west"
    assert azure.responses.create(model="m", input="Hi").model == "m"
    with pytest.raises(openai.BadRequestError, match="2025-03-01-preview and later"):
        azure.with_options(api_version="2024-10-21", set_default_query={}).responses.create(model="m", input="Hi")


def test_azures_chat_stream_starts_without_choices(server):
    azure = openai.AzureOpenAI(azure_endpoint=server.url, api_key="x", api_version="2025-04-01-preview")
    first, second, *_ = azure.chat.completions.create(model="m", messages=[USER], stream=True)
    assert (first.choices, first.id, first.prompt_filter_results[0]["prompt_index"]) == ([], "", 0)
    assert second.choices[0].delta.role == "assistant"


def test_what_a_request_leaves_out_comes_back_with_its_default(client):
    old, new = (client.responses.create(model=model, input="Hi") for model in ("gpt-5", "gpt-5.2"))
    assert (old.top_p, new.top_p, new.metadata, new.reasoning.effort) == (1, 0.98, {}, None)
    usage = client.chat.completions.create(model="m", messages=[USER]).usage
    assert usage.prompt_tokens_details.audio_tokens == usage.completion_tokens_details.rejected_prediction_tokens == 0


def user_part(part):
    return {"input": [{"role": "user", "content": [part]}]}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"messages": []}, "has moved to 'input'"),
        ({"verbosity": "low"}, "has moved to 'text.verbosity'"),
        ({"seed": 1}, "Unknown parameter: 'seed'"),
        ({"stop": None}, "Unknown parameter: 'stop'"),
        ({"stream_options": {"include_usage": True}}, "Unknown parameter: 'stream_options.include_usage'"),
        ({"temperature": -1}, "Expected a value >= 0"),
        (user_part({"type": "input_file", "file_data": "data:audio/mpeg;base64,AA"}), "unsupported MIME type"),
        ({"max_output_tokens": 5}, "Expected a value >= 16"),
        ({"tools": [{"type": "function", "function": {"name": "f"}}]}, "Missing required parameter: 'tools[0].name'"),
        ({"tool_choice": {"type": "function", "function": {"name": "f"}}}, "parameter: 'tool_choice.name'"),
        ({"tools": [TOOL], "tool_choice": {"type": "function", "name": "g"}}, "'g' not found"),
        ({"text": {"format": {"type": "json_schema", "json_schema": {}}}}, "parameter: 'text.format.name'"),
        (user_part({"type": "text", "text": "Hi"}), "Invalid value: 'text'"),
        (user_part({"type": "input_image", "image_url": {"url": "u"}}), "type for 'input[0].content[0].image_url'"),
        ({"input": [{"role": "assistant", "content": [{"type": "input_text", "text": ""}]}]}, "value: 'input_text'"),
        ({"input": [{"role": "tool", "content": "x"}]}, "Invalid value: 'tool'"),
        ({"input": [{**USER, "name": "ann"}]}, "Unknown parameter: 'input[0].name'"),
        ({"input": [{"role": "assistant", "content": None}]}, "Invalid type for 'input[0].content'"),
        ({"input": [CALL, {**RESULT, "output": {}}]}, "Invalid type for 'input[1].output'"),
        ({"input": [{**CALL, "id": "call_1"}, RESULT]}, "begins with 'fc'"),
        ({"input": [{**CALL, "async_": None}, RESULT]}, "Unknown parameter: 'input[0].async_'"),
        ({"input": [RESULT]}, "No tool call found"),
        ({"input": [CALL]}, "No tool output found"),
        ({"input": [[USER]]}, "Invalid type for 'input[0]'"),
        ({"previous_response_id": "resp_0"}, "not found"),
        ({"previous_response_id": "resp_0", "conversation": "c"}, "mutually exclusive"),
        ({"text": {"format": {"type": "json_object"}}, "instructions": "json"}, "must contain the word 'json'"),
        ({"reasoning": {"effort": "low"}, "temperature": 0}, "'temperature' is not supported"),
        ({"model": "gpt-5.5", "top_p": 1}, "'top_p' is not supported"),
        ({"model": "gpt-4o-mini-search-preview"}, "not supported with the Responses API"),
    ],
)
def test_refuses(server, client, body, message):
    with pytest.raises(openai.BadRequestError):
        client.responses.create(model="m", input="Hi", extra_body=body)
    assert message in server.requests[0].refused


@pytest.mark.parametrize(
    "body",
    [
        {"tools": [{"type": "function", "name": "f"}], "temperature": None, "user": None},
        {"input": [USER, {"role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]}]},
        {"input": [USER, CALL, {**RESULT, "output": [{"type": "input_text", "text": "done"}]}]},
        {"input": [USER, {**CALL, "status": None}, RESULT]},
        {"input": [RESULT], "conversation": "conv_1"},
        {"input": [USER, {"type": "tool_search_call", "call_id": "call_1", "arguments": {}}, RESULT]},
        user_part({"type": "input_image", "image_url": "https://example.com/a.png"}),
    ],
)
def test_accepts(client, body):
    assert client.responses.create(model="m", input="Hi", extra_body=body).status == "completed"


@pytest.mark.parametrize(
    ("replay", "message"),
    [
        (lambda reasoning, call: [reasoning, call], None),
        (lambda reasoning, call: [reasoning, {**CALL, "call_id": call.call_id}], None),
        (lambda reasoning, call: [reasoning, {"role": "assistant", "content": "Hm."}], "required following item"),
        (lambda reasoning, call: [call], "without its required 'reasoning' item"),
        (lambda reasoning, call: [reasoning, {**call.to_dict(), "id": "fc_other"}], "required following item"),
        (lambda reasoning, call: [reasoning.model_dump(), call], "Unknown parameter: 'input[0].status'"),
        (lambda reasoning, call: [{**reasoning.to_dict(), "encrypted_content": None}, call], "not persisted"),
        (lambda reasoning, call: [{**reasoning.to_dict(), "encrypted_content": "x"}, call], "could not be verified"),
    ],
)
def test_replayed_reasoning(server, client, replay, message):
    server.play([Reply(calls=[ToolCall("f")])])
    reasoning, call = client.responses.create(model="m", input="Hi", store=False).output
    items = [*replay(reasoning, call), {**RESULT, "call_id": call.call_id}]
    if message is None:
        assert client.responses.create(model="m", input=items).status == "completed"
    else:
        with pytest.raises(openai.APIStatusError):
            client.responses.create(model="m", input=items)
        assert message in server.requests[1].refused


AUDIO = user_part({"type": "input_audio", "input_audio": {"data": "AA", "format": "mp3"}})["input"]


@pytest.mark.parametrize(
    ("body", "refuser", "taker"),
    [
        ({"messages": AUDIO}, "gpt-5-mini", "gpt-audio"),
        ({"messages": [USER], "web_search_options": {}}, "gpt-4o", "gpt-5-search-api"),
        ({"messages": [{"role": "system", "content": "Hi"}]}, "o1-mini", "o3"),
    ],
)
def test_chat_refuses_what_only_other_models_take(client, body, refuser, taker):
    assert client.chat.completions.create(model=taker, **body).choices
    with pytest.raises(openai.BadRequestError):
        client.chat.completions.create(model=refuser, **body)


def test_chat_refuses_responses_shapes(client):
    with pytest.raises(openai.BadRequestError, match="input_text"):
        client.chat.completions.create(model="m", messages=user_part({"type": "input_text", "text": "Hi"})["input"])
    with pytest.raises(openai.BadRequestError, match=r"tools\[0\].function"):
        client.chat.completions.create(model="m", messages=[USER], tools=[TOOL])
