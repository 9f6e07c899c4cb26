import copy
from contextlib import nullcontext

import openai
import pydantic
import pytest

from migrator.engine.adapters.copying import new_module
from migrator.runtime import bridge, bridge_parts
from migrator.runtime.chunkers import FullChunker
from migrator.verify.compare import compare_requests
from migrator.verify.server import Reply, ToolCall

ASK = {"model": "m", "messages": [{"role": "user", "content": "Where, as JSON?"}]}
OSLO = '{"name": "Oslo"}'


class City(pydantic.BaseModel):
    name: str


PARTS = [part for name, part in vars(bridge_parts).items() if name.startswith("With")]


def via_responses(client, **options):
    return bridge.via_responses(client, *PARTS, chunker=FullChunker, **options)


def dump(completion):
    return (
        type(completion).__name__.partition("[")[0],
        completion._request_id,
        {**completion.to_dict(warnings=False), "id": None},
    )


def apis(server):
    return [request.api for request in server.requests]


@pytest.mark.parametrize(
    ("method", "options", "reply"),
    [
        ("create", {}, Reply(text="Oslo.")),
        ("create", {"logprobs": True, "top_logprobs": 2, "service_tier": "auto"}, Reply(text="Oslo, then Rome.")),
        ("create", {"max_tokens": 16}, Reply(text="Os", cut="length")),
        ("create", {"functions": [{"name": "City"}]}, Reply(calls=[ToolCall("City", OSLO)])),
        ("create", {"response_format": {"type": "json_object"}}, Reply(text=OSLO, commentary="Hm.")),
        ("parse", {"response_format": City}, Reply(text=OSLO, commentary="Hm.")),
        ("parse", {"response_format": City}, Reply(refusal="No.")),
        ("parse", {"tools": [openai.pydantic_function_tool(City)]}, Reply(calls=[ToolCall("City", OSLO)])),
    ],
)
def test_it_gives_what_chat_gave(server, client, run_async, method, options, reply):
    server.play([reply])
    old = dump(getattr(client.chat.completions, method)(**ASK, **options))
    (old_request,) = server.requests
    for call in (lambda main: main(client), run_async):
        server.play([reply])
        assert dump(call(lambda client: getattr(via_responses(client), method)(**ASK, **options))) == old
        assert apis(server) == ["responses"]
        assert compare_requests(old_request, server.requests[0]) == []


def test_parse_raises_for_a_cut_off_reply(server, client):
    server.play([Reply(text='{"na', cut="length")])
    with pytest.raises(openai.LengthFinishReasonError):
        via_responses(client).parse(**ASK, response_format=City)


def test_streams(server, client, run_async):
    server.play([Reply(text=OSLO, commentary="Hm.")])
    request = {**ASK, "stream": True, "stream_options": {"include_usage": True}, "logprobs": True}

    async def read(client):
        async with via_responses(client).stream(**ASK, response_format=City) as helper:
            assert (await helper.get_final_completion()).choices[0].message.parsed == City(name="Oslo")
        return [chunk async for chunk in await via_responses(client).create(**request)]

    for *chunks, last in (via_responses(client).create(**request), run_async(read)):
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == OSLO
        assert chunks[1].choices[0].logprobs.content[0].token == chunks[1].choices[0].delta.content
        assert last.usage.prompt_tokens == 23
    with via_responses(client).stream(**ASK, response_format=City) as helper:
        assert helper.get_final_completion().choices[0].message.parsed == City(name="Oslo")
    assert set(apis(server)) == {"responses"}


@pytest.mark.parametrize(
    "options",
    [
        {"n": 2},
        {"stop": "."},
        {"seed": 0},
        {"frequency_penalty": 0.5},
        {"logit_bias": {"1": 5}},
        {"top_p": 0},
        {"max_tokens": 15},
        {"extra_body": {"seed": 1}},
        {"model": "gpt-4o-mini-search-preview"},
        {"messages": [{"role": "user", "name": "ada", "content": "Hi"}]},
    ],
)
def test_what_needs_chat_goes_there_and_is_logged_once(server, client, run_async, caplog, options):
    bridge._warn_once.cache_clear()
    request = {**ASK, **options}
    client.chat.completions.create(**request)
    via_responses(client).create(**{**request, "messages": iter(request["messages"])})
    run_async(lambda client: via_responses(client).create(**request))
    assert apis(server) == ["chat"] * 3
    assert server.requests[0].body == server.requests[1].body == server.requests[2].body
    assert [record.levelname for record in caplog.records if record.name == bridge.__name__] == ["WARNING"]


def test_drop_frees_only_what_it_names(server, client):
    completions = via_responses(client, drop=("seed", "name"))
    completions.create(model="m", messages=[{"role": "user", "name": "ada", "content": "Hi"}], seed=1)
    completions.create(**ASK, seed=1, stop=".")
    assert apis(server) == ["responses", "chat"]


def test_a_wrong_call_fails_as_before(client):
    with pytest.raises(TypeError, match="temprature"):
        via_responses(client).create(**ASK, temprature=0)
    with pytest.raises(TypeError, match="messages"):
        via_responses(client).create(model="m")


@pytest.mark.parametrize(
    ("version", "deployment", "api", "model"),
    [
        ("2025-04-01-preview", "blue", "responses", "blue"),
        ("2025-03-01-preview", None, "responses", "m"),
        ("2024-10-21", "blue", "chat", "blue"),
    ],
)
def test_azure(server, version, deployment, api, model):
    with openai.AzureOpenAI(
        azure_endpoint=server.url, azure_deployment=deployment, api_version=version, api_key="k"
    ) as client:
        via_responses(client, azure_deployment=True).create(**ASK)
    assert [(request.api, request.model) for request in server.requests] == [(api, model)]


def test_the_module_as_client(server, monkeypatch):
    for name, value in {
        "base_url": server.base_url + "/",
        "api_key": "k",
        "api_type": "openai",
        "_client": None,
    }.items():
        monkeypatch.setattr(openai, name, value)
    assert via_responses(openai).create(**ASK).choices[0].message.content == "Hello."
    assert apis(server) == ["responses"]


def test_what_is_not_bridged_is_chats_own(server, client):
    assert copy.copy(via_responses(client)).with_raw_response.create(**ASK).parse().choices

    class Wrapper:
        chat = client.chat

    assert via_responses(Wrapper()) is client.chat.completions


def test_only_openai_leaves_other_servers_on_chat(server, client):
    via_responses(client, only_openai=True).create(**ASK)

    assert [request.api for request in server.requests] == ["chat"]


@pytest.mark.parametrize(
    ("host", "is_bridged"), [("api.openai.com", True), ("eu.api.openai.com", True), ("xapi.openai.com", False)]
)
def test_only_openai_knows_the_hosts(host, is_bridged):
    client = openai.OpenAI(base_url=f"https://{host}/v1", api_key="k")  # nothing is sent
    with client, nullcontext() if is_bridged else pytest.raises(ValueError, match=host):
        via_responses(client, only_openai=True).to_request("create", dict(ASK))


@pytest.mark.parametrize(
    "options",
    [
        {"stream": True},
        {"logprobs": True},
        {"tools": [{"type": "function", "function": {"name": "City"}}]},
        {"response_format": {"type": "json_object"}},
        {"functions": [{"name": "City"}]},
        {"messages": [{"role": "function", "name": "City", "content": OSLO}]},
    ],
)
def test_what_needs_a_missing_part_goes_to_chat(server, client, run_async, options):
    bridge.via_responses(client, drop=["name"]).create(**{**ASK, **options})
    run_async(lambda client: bridge.via_responses(client).create(**ASK))
    assert apis(server) == ["chat", "chat"]


def test_values_that_ask_for_nothing_need_no_part(server, client):
    nothing = {"stream": False, "logprobs": False, "functions": None, "top_p": 1, "n": 1, "store": None}
    bridge.via_responses(client).create(**ASK, **nothing)
    assert (apis(server), server.requests[0].body["store"]) == (["responses"], False)


def test_a_forced_tool_goes_to_chat_only_if_the_finish_reason_is_read(server, client):
    tool = {"type": "function", "function": {"name": "City"}}
    for choice, reads_finish in [(tool, True), (tool, False), ("required", True)]:
        via_responses(client, reads_finish=reads_finish).create(**ASK, tools=[tool], tool_choice=choice)
    assert apis(server) == ["chat", "responses", "responses"]


def test_a_failed_reply_raises(server, client):
    server.play([Reply(failed=True)])
    for call in (via_responses(client).create, via_responses(client).parse):
        with pytest.raises(openai.InternalServerError):
            call(**ASK)


def test_a_blocking_create_brings_nothing_else():
    code = new_module(["via_responses"])
    assert [word for word in ("async def", "Chunk", "def parse", "def to_tools", "openai.lib") if word in code] == []
