"""A stream gives the same pieces as Chat's did, and fails in the same place with the same class."""

from types import SimpleNamespace

import openai
import pydantic
import pytest

from migrator.runtime.chat_shapes import to_chat_usage
from migrator.runtime.chunkers import FullChunker, ToolChunker
from migrator.runtime.chunks import (
    chat_chunks,
    chat_chunks_async,
    chat_stream,
    chat_stream_async,
    if_stream,
    if_stream_async,
)
from migrator.runtime.helper_events import chat_events, chat_events_async
from migrator.runtime.pieces import text_pieces, text_pieces_async
from migrator.runtime.stream_helper import checked_stream, checked_stream_async
from migrator.runtime.streams import (
    checked,
    checked_answer,
    checked_answer_async,
    checked_async,
    checked_start,
    checked_start_async,
)
from migrator.runtime.tools import to_tools
from migrator.verify.server import Reply, ToolCall

ASK = [{"role": "user", "content": "Weather?"}]
SPEC = {"name": "find"}
TOOLS = [{"type": "function", "function": SPEC}, {"type": "custom", "custom": {"name": "shell"}}]
CALLS = [ToolCall("find", '{"city": "Oslo"}'), ToolCall("find", '{"city": "Rome"}')]
FAILURES = [
    Reply(text=text, error=code, error_form=form)
    for form in ("failed", "flat", "nested")
    for text, code in [
        ("Sunny all", "server_error"),
        (None, "server_error"),
        (None, "rate_limit_exceeded"),
        (None, "insufficient_quota"),
        (None, "context_length_exceeded"),
    ]
]


class City(pydantic.BaseModel):
    name: str


def failure(place, error):
    return place, type(error), getattr(error, "status_code", None), getattr(error, "code", None)


def watch(start, read):
    """What a program sees: the pieces that `read` picks out, then where and how the stream failed."""
    seen, place = [], "call"
    try:
        with start() as stream:
            place = "loop"
            seen.extend(filter(None, map(read, stream)))
            place = "final"
            if hasattr(stream, "get_final_completion"):
                message = stream.get_final_completion().choices[0].message
                seen.append((message.content or "", message.parsed))
            elif hasattr(stream, "get_final_response"):
                response = stream.get_final_response()
                seen.append((response.output_text, response.output_parsed))
    except (openai.OpenAIError, pydantic.ValidationError) as error:
        seen.append(failure(place, error))
    return seen


async def watch_async(manager, read):
    seen, place = [], "call"
    try:
        async with manager if hasattr(manager, "__aenter__") else await manager as stream:
            place = "loop"
            async for item in stream:
                seen.extend(filter(None, [read(item)]))
            place = "final"
            if hasattr(stream, "get_final_response"):
                response = await stream.get_final_response()
                seen.append((response.output_text, response.output_parsed))
    except (openai.OpenAIError, pydantic.ValidationError) as error:
        seen.append(failure(place, error))
    return seen


def chunk_text(chunk):
    return chunk.choices[0].delta.content


def event_text(event):
    return event.delta if event.type in ("response.output_text.delta", "content.delta") else None


def whole_chunk(chunk):
    usage = chunk.usage and (chunk.usage.prompt_tokens, chunk.usage.prompt_tokens_details.cached_tokens)
    return type(chunk), sorted(chunk.to_dict()), {**chunk.to_dict(), "id": None, "usage": usage}


@pytest.mark.parametrize("reply", [Reply(text="Sunny all day."), Reply(text="Sun", cut="length"), *FAILURES])
def test_events(server, client, run_async, reply):
    server.play([reply])
    request = {"model": "m", "input": ASK, "stream": True}
    old = watch(lambda: client.chat.completions.create(model="m", messages=ASK, stream=True), chunk_text)
    assert watch(lambda: checked_start(client.responses.create(**request)), event_text) == old
    assert watch(lambda: chat_stream(client.responses.create(**request)), chunk_text) == old
    assert (
        run_async(lambda client: watch_async(checked_start_async(client.responses.create(**request)), event_text))
        == old
    )


@pytest.mark.parametrize("include_usage", [False, True])
@pytest.mark.parametrize(
    ("reply", "legacy"),
    [
        (Reply(text="Sunny all day."), False),
        (Reply(refusal="I would rather not."), False),
        (Reply(text="Sun", cut="content_filter"), False),
        (Reply(text="Looking.", calls=CALLS), False),
        (Reply(calls=[ToolCall("shell", "ls -l /"), *CALLS]), False),
        (Reply(calls=CALLS[:1]), True),
        (Reply(calls=CALLS[:1]), False),
        (Reply(calls=CALLS[:1], error="server_error"), False),
        (Reply(cut="length"), False),
        (Reply(text="Sun", commentary="Hm. "), False),
        (Reply(commentary="Hm. ", calls=CALLS[:1]), False),
    ],
)
def test_chunks(server, client, run_async, reply, legacy, include_usage):
    server.play([reply])
    tools = {"functions": [SPEC]} if legacy else {"tools": TOOLS}
    options = {"model": "m", "stream": True, "stream_options": {"include_usage": include_usage}}
    old = watch(lambda: client.chat.completions.create(messages=ASK, **options, **tools), whole_chunk)
    request = {"model": "m", "input": ASK, "stream": True, "tools": to_tools(TOOLS)}
    options = {"chunker": FullChunker, "usage": to_chat_usage if include_usage else None, "legacy": legacy}
    server.play([reply])
    assert watch(lambda: chat_stream(client.responses.create(**request), **options), whole_chunk) == old
    server.play([reply])
    assert old == run_async(
        lambda client: watch_async(chat_stream_async(client.responses.create(**request), **options), whole_chunk)
    )


@pytest.mark.parametrize("form", [openai.NOT_GIVEN, City])
@pytest.mark.parametrize(
    "reply",
    [
        Reply(text='{"name": "Oslo"}'),
        Reply(text='{"town": "Oslo"}'),
        Reply(text='{"name": "Os', cut="length"),
        Reply(text='{"name": "Oslo"}', cut="content_filter"),
        Reply(cut="length"),
        Reply(text='{"name', error="server_error"),
        Reply(error="rate_limit_exceeded"),
        Reply(refusal="I would rather not."),
    ],
)
def test_the_helper(server, client, run_async, reply, form):
    server.play([reply])
    request, parses = {"model": "m", "input": ASK, "text_format": form}, form is City
    old = watch(lambda: client.beta.chat.completions.stream(model="m", messages=ASK, response_format=form), event_text)
    assert watch(lambda: checked_stream(client.responses.stream(**request), parses=parses), event_text) == old
    assert old == run_async(
        lambda client: watch_async(checked_stream_async(client.responses.stream(**request), parses=parses), event_text)
    )


def whole_event(event):
    return event.model_dump(exclude={"chunk": {"id"}, "snapshot": {"id"}}, warnings=False)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(text='{"name": "Oslo"}'),
        Reply(refusal="I would rather not."),
        Reply(calls=[ToolCall("City", '{"name": "Oslo"}'), ToolCall("find", "{}")]),
    ],
)
@pytest.mark.parametrize("form", [openai.omit, City])
def test_the_helpers_events_are_rebuilt(server, client, run_async, reply, form):
    tools = [{"type": "function", "function": spec} for spec in (SPEC, {"name": "City"})]
    request = {"model": "m", "input": ASK, "tools": to_tools(tools), "text_format": form}

    async def read(client):
        async with checked_stream_async(client.responses.stream(**request)) as stream:
            return [
                whole_event(event)
                async for event in chat_events_async(stream, response_format=form, chunker=ToolChunker)
            ]

    server.play([reply])
    with client.chat.completions.stream(model="m", messages=ASK, tools=tools, response_format=form) as stream:
        old = [whole_event(event) for event in stream]
    server.play([reply])
    with checked_stream(client.responses.stream(**request)) as stream:
        first = whole_event(next(chat_events(stream, response_format=form, chunker=ToolChunker)))
        assert [first, *map(whole_event, chat_events(stream, response_format=form, chunker=ToolChunker))] == old
    server.play([reply])
    assert run_async(read) == old


def test_the_helper_raises_for_a_cut_off_reply_that_nobody_looped_over(server, client):
    server.play([Reply(text='{"na', cut="length")])
    manager = client.responses.stream(model="m", input=ASK, text_format=City)
    with checked_stream(manager) as stream, pytest.raises(openai.LengthFinishReasonError):
        stream.get_final_response()


def events_of(client, **options):
    return client.responses.create(model="m", input=ASK, stream=True, **options)


@pytest.mark.parametrize(
    ("reply", "content"),
    [(Reply(text="Sun", commentary="Hm. "), "Sun"), (Reply(commentary="Looking.", calls=CALLS), "Looking.")],
)
def test_commentary_is_content_only_before_a_call(server, client, run_async, reply, content):
    async def read(client):
        return [event async for event in checked_answer_async(await events_of(client))]

    server.play([reply])
    with checked_stream(client.responses.stream(model="m", input=ASK)) as helper:
        for events in (checked_answer(events_of(client)), run_async(read), helper):
            assert "".join(filter(None, map(event_text, events))) == content


@pytest.mark.parametrize(
    "reply", [Reply(text="Sunny all day."), Reply(text="Sun", cut="length"), Reply(refusal="No."), Reply(cut="length")]
)
def test_pieces_are_each_chunks_content(server, client, run_async, reply):
    async def read(client):
        return [piece async for piece in text_pieces_async(await events_of(client))]

    server.play([reply])
    old = list(map(chunk_text, client.chat.completions.create(model="m", messages=ASK, stream=True)))
    assert list(text_pieces(events_of(client))) == run_async(read) == old


@pytest.mark.parametrize("reply", FAILURES)
def test_the_short_form_raises_from_the_loop(server, client, run_async, reply):
    async def read(client):
        return [event async for event in checked_async(await events_of(client))]

    server.play([reply])
    for start in (lambda: list(checked(events_of(client))), lambda: run_async(read)):
        with pytest.raises(openai.APIError) as raised:
            start()
        assert raised.value.code == reply.error


def test_a_failure_before_any_output_is_a_server_error(server, client):
    server.play([Reply(failed=True)])
    old = watch(lambda: client.chat.completions.create(model="m", messages=ASK, stream=True), chunk_text)
    assert watch(lambda: checked_start(events_of(client)), event_text) == old


def test_an_error_event_as_older_sdks_wrap_it():
    wrapped = openai.BaseModel.construct(type=None, event="error", data={"message": "Broke"})
    with pytest.raises(openai.APIError):
        list(checked([wrapped]))


@pytest.mark.parametrize(("count", "opens_a_call"), [(1, True), (2, False)])
def test_only_a_lone_call_opens_in_the_first_chunk(server, client, count, opens_a_call):
    server.play([Reply(calls=CALLS[:count])])
    delta = next(chat_chunks(events_of(client), ToolChunker)).choices[0].delta
    assert (delta.role, delta.content, bool(delta.tool_calls)) == ("assistant", None, opens_a_call)


@pytest.mark.parametrize(
    "options", [{"parallel_tool_calls": False}, {"tool_choice": {"type": "function", "name": "find"}}]
)
def test_a_call_that_must_be_alone_is_not_held_back(server, client, options):
    server.play([Reply(calls=CALLS[:1])])
    events = iter(list(events_of(client, tools=to_tools(TOOLS), **options)))
    next(chat_chunks(events, ToolChunker))
    assert next(events).type == "response.function_call_arguments.delta"


def test_arguments_that_come_only_whole(server, client):
    server.play([Reply(calls=CALLS[:1])])
    events = [event for event in events_of(client) if not event.type.endswith(".delta")]
    calls = [call for chunk in chat_chunks(events, ToolChunker) for call in chunk.choices[0].delta.tool_calls or []]
    assert "".join(call.function.arguments for call in calls) == CALLS[0].arguments


def test_the_tier_is_never_auto(server, client):
    events = list(events_of(client))
    events[0].response.service_tier = events[1].response.service_tier = "auto"
    assert {chunk.service_tier for chunk in chat_chunks(events)} == {"default"}


@pytest.mark.parametrize("convert", [chat_chunks, chat_stream])
def test_a_wrapped_stream_is_still_a_stream(server, client, run_async, convert):
    async def read(client):
        async def traced():
            return (event async for event in await events_of(client))

        return [chunk async for chunk in await if_stream_async(traced())]

    for chunks in (if_stream((event for event in events_of(client)), convert), run_async(read)):
        assert "".join(filter(None, map(chunk_text, chunks))) == "Hello."
    for whole in (client.responses.create(model="m", input=ASK), SimpleNamespace(output_text="A fake")):
        assert if_stream(whole, convert) is whole


def test_a_wrapped_stream_is_refused_in_chats_class(server, client):
    server.play([Reply(error="insufficient_quota")])
    with pytest.raises(openai.RateLimitError) as raised:
        checked_start(event for event in events_of(client))
    assert raised.value.response.json()["error"]["code"] == "insufficient_quota"


def test_it_is_still_a_stream(server, client):
    stream = chat_stream(client.responses.create(model="m", input=ASK, stream=True))
    assert isinstance(stream, openai.Stream)
    assert next(stream).choices[0].delta.role == "assistant"
    assert stream.response.headers["x-request-id"] == "req_sample"
    stream.close()
    assert stream.response.is_closed


@pytest.mark.parametrize("adapter", [checked_async, checked_answer_async, chat_chunks_async])
def test_a_failure_closes_an_async_stream(server, run_async, adapter):
    async def read(client):
        stream = await client.responses.create(model="m", input="Hi", stream=True)
        with pytest.raises(openai.APIError):
            _ = [event async for event in adapter(stream)]
        return stream.response.is_closed

    server.play([Reply(text="Sunny all", error="server_error")])
    assert run_async(read)
