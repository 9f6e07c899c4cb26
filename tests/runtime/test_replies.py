"""Each read of a Response gives what the same read of Chat's reply gave."""

import openai
import pydantic
import pytest

from migrator.runtime import reads
from migrator.runtime.chat_shapes import (
    to_chat_citations,
    to_chat_completion,
    to_chat_message,
    to_chat_tool_calls,
    to_chat_usage,
)
from migrator.runtime.tools import functions_to_tools, to_tools
from migrator.verify.server import Citation, Reply, ToolCall

ASK = [{"role": "user", "content": "Weather?"}]
SPEC = {"name": "City", "parameters": {"type": "object", "properties": {}}}
TOOLS = [{"type": "function", "function": SPEC}]
CITED = [Citation("https://example.com", "Example", 4, 7)]
CALLS = [ToolCall("City", '{"name": "Oslo"}'), ToolCall("City", '{"name": "Rome"}')]
REPLIES = [
    Reply(text="See it.", citations=CITED),
    Reply(text=""),
    Reply(refusal="No."),
    Reply(text="Sun", cut="length"),
    Reply(cut="content_filter"),
    Reply(calls=CALLS),
    Reply(text="Looking.", calls=CALLS[:1]),
]


class City(pydantic.BaseModel):
    name: str


@pytest.mark.parametrize("reply", REPLIES)
def test_reads_agree_with_chat(server, client, reply):
    server.play([reply])
    completion = client.chat.completions.create(model="m", messages=ASK, tools=TOOLS)
    server.play([reply])
    response = client.responses.create(model="m", input=ASK, tools=to_tools(TOOLS))
    message = completion.choices[0].message
    assert reads.get_finish_reason(response) == completion.choices[0].finish_reason
    assert reads.get_refusal(response) == message.refusal
    assert reads.get_content(response) == message.content
    assert [call.call_id for call in reads.get_tool_calls(response)] == [call.id for call in message.tool_calls or []]
    assert repr(to_chat_message(response, cite=to_chat_citations)) == repr(message)
    assert to_chat_message(response, cite=to_chat_citations).to_json() == message.to_json()
    assert to_chat_tool_calls(response) == message.tool_calls
    assert to_chat_usage(response.usage).to_dict() == completion.usage.to_dict()
    if not reply.citations:
        own = {"id", "created", "system_fingerprint"}
        assert to_chat_completion(response).model_dump(exclude=own) == completion.model_dump(exclude=own)


@pytest.mark.parametrize("reply", [Reply(calls=CALLS[:1]), Reply(text="Sun")])
def test_legacy_functions(server, client, reply):
    server.play([reply])
    choice = client.chat.completions.create(model="m", messages=ASK, functions=[SPEC]).choices[0]
    response = client.responses.create(model="m", input=ASK, tools=functions_to_tools([SPEC]))
    assert reads.get_finish_reason(response, legacy=True) == choice.finish_reason
    assert to_chat_message(response, legacy=True).to_dict() == choice.message.to_dict()
    assert getattr(reads.get_function_call(response), "name", None) == getattr(
        choice.message.function_call, "name", None
    )


def test_commentary_is_left_out_and_citations_follow(server, client):
    server.play([Reply(text="See sun", commentary="Hm. ", citations=CITED)])
    response = client.responses.create(model="m", input=ASK)
    assert reads.get_content(response) == to_chat_message(response).content == "See sun"
    for _ in range(2):  # the response itself must not change
        (citation,) = reads.get_citations(response)
        assert reads.get_content(response)[citation.start_index : citation.end_index] == "sun"


def test_a_failed_reply_raises_as_on_chat(server, client):
    server.play([Reply(failed=True)])
    with pytest.raises(openai.APIStatusError) as old:
        client.chat.completions.create(model="m", messages=ASK)
    with pytest.raises(type(old.value)) as new:
        reads.require_success(client.responses.create(model="m", input=ASK))
    assert (new.value.status_code, new.value.response.status_code) == (500, 500)
    assert new.value.response.json()["error"]["message"] == new.value.body["message"]
    assert new.value.body["message"] in str(new.value)
    assert new.value.message.startswith("Error code: 500")
    assert new.value.request.method == old.value.request.method


@pytest.mark.parametrize("code", ["rate_limit_exceeded", "insufficient_quota", "context_length_exceeded"])
def test_a_failed_reply_has_the_class_of_its_cause(server, client, code):
    server.play([Reply(error=code)])
    with pytest.raises(openai.APIStatusError) as old:
        client.chat.completions.create(model="m", messages=ASK)
    *_, last = client.responses.create(model="m", input=ASK, stream=True)
    with pytest.raises(type(old.value)) as new:
        reads.require_success(last.response)
    assert (new.value.status_code, new.value.code) == (old.value.status_code, code)


def test_a_failed_reply_has_no_content(server, client):
    server.play([Reply(failed=True)])
    with pytest.raises(openai.APIError, match="server_error"):
        reads.get_content(client.responses.create(model="m", input=ASK))


def test_a_budget_spent_on_reasoning_leaves_empty_text(server, client):
    server.play([Reply(cut="length")])
    assert to_chat_message(client.responses.create(model="m", input=ASK)).content == ""


def test_logprobs(server, client):
    old = client.chat.completions.create(model="m", messages=ASK, logprobs=True, top_logprobs=2).choices[0].logprobs
    response = client.responses.create(model="m", input=ASK, include=["message.output_text.logprobs"], top_logprobs=2)
    assert [token.to_dict() for token in reads.get_logprobs(response)] == old.to_dict()["content"] != []


def test_no_usage():
    assert to_chat_usage(None) is None


@pytest.mark.parametrize("reply", [Reply(text='{"name": "Bern"}'), Reply(calls=CALLS)])
def test_a_parsed_reply_keeps_its_values(server, client, reply):
    tools = [openai.pydantic_function_tool(City)]
    server.play([reply])
    old = client.beta.chat.completions.parse(model="m", messages=ASK, tools=tools, response_format=City)
    server.play([reply])
    new = to_chat_message(
        client.responses.parse(model="m", input=ASK, tools=to_tools(tools, parses=True), text_format=City)
    )
    assert new.parsed == old.choices[0].message.parsed == (City(name="Bern") if reply.text else None)
    assert new.tool_calls == old.choices[0].message.tool_calls
