"""A stream gives the same pieces as Chat's did, and fails in the same place with the same class."""

import openai
import pydantic
import pytest

from migrator.adapters.runtime.chunks import chat_chunks, chat_chunks_async
from migrator.adapters.runtime.helper_events import chat_events, chat_events_async
from migrator.adapters.runtime.stream_helper import checked_stream, checked_stream_async
from migrator.adapters.runtime.streams import checked, checked_async
from migrator.adapters.runtime.tools import to_tools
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
    return type(chunk), {**chunk.to_dict(), "id": None}


@pytest.mark.parametrize("reply", [Reply(text="Sunny all day."), Reply(text="Sun", cut="length"), *FAILURES])
def test_events(server, client, run_async, reply):
    server.play([reply])
    request = {"model": "m", "input": ASK, "stream": True}
    old = watch(lambda: client.chat.completions.create(model="m", messages=ASK, stream=True), chunk_text)
    assert watch(lambda: checked(client.responses.create(**request)), event_text) == old
    assert watch(lambda: chat_chunks(client.responses.create(**request)), chunk_text) == old
    assert run_async(lambda client: watch_async(checked_async(client.responses.create(**request)), event_text)) == old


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
    ],
)
def test_chunks(server, client, run_async, reply, legacy, include_usage):
    server.play([reply])
    tools = {"functions": [SPEC]} if legacy else {"tools": TOOLS}
    options = {"model": "m", "stream": True, "stream_options": {"include_usage": include_usage}}
    old = watch(lambda: client.chat.completions.create(messages=ASK, **options, **tools), whole_chunk)
    request = {"model": "m", "input": ASK, "stream": True, "tools": to_tools(TOOLS)}
    options = {"include_usage": include_usage, "legacy": legacy}
    server.play([reply])
    assert watch(lambda: chat_chunks(client.responses.create(**request), **options), whole_chunk) == old
    server.play([reply])
    assert old == run_async(
        lambda client: watch_async(chat_chunks_async(client.responses.create(**request), **options), whole_chunk)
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
    ],
)
def test_the_helper(server, client, run_async, reply, form):
    server.play([reply])
    request = {"model": "m", "input": ASK, "text_format": form}
    old = watch(lambda: client.beta.chat.completions.stream(model="m", messages=ASK, response_format=form), event_text)
    assert watch(lambda: checked_stream(client.responses.stream(**request)), event_text) == old
    assert old == run_async(
        lambda client: watch_async(checked_stream_async(client.responses.stream(**request)), event_text)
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
    tools = [openai.pydantic_function_tool(City), {"type": "function", "function": SPEC}]
    request = {"model": "m", "input": ASK, "tools": to_tools(tools), "text_format": form}

    async def read(client):
        async with checked_stream_async(client.responses.stream(**request)) as stream:
            return [whole_event(event) async for event in chat_events_async(stream)]

    server.play([reply])
    with client.chat.completions.stream(model="m", messages=ASK, tools=tools, response_format=form) as stream:
        old = [whole_event(event) for event in stream]
    server.play([reply])
    with checked_stream(client.responses.stream(**request)) as stream:
        first = whole_event(next(chat_events(stream)))
        assert [first, *map(whole_event, chat_events(stream))] == old
    server.play([reply])
    assert run_async(read) == old


def test_the_helper_raises_for_a_cut_off_reply_that_nobody_looped_over(server, client):
    server.play([Reply(text='{"na', cut="length")])
    manager = client.responses.stream(model="m", input=ASK, text_format=City)
    with checked_stream(manager) as stream, pytest.raises(openai.LengthFinishReasonError):
        stream.get_final_response()


@pytest.mark.parametrize(("answer_only", "text"), [(False, "Hm. Sun"), (True, "Sun")])
def test_commentary(server, client, run_async, answer_only, text):
    server.play([Reply(text="Sun", commentary="Hm. ")])
    request, option = {"model": "m", "input": ASK}, {"answer_only": answer_only}
    create = lambda client: client.responses.create(**request, stream=True)  # noqa: E731
    assert "".join(watch(lambda: checked(create(client), **option), event_text)) == text
    assert (
        "".join(run_async(lambda client: watch_async(chat_chunks_async(create(client), **option), chunk_text))) == text
    )
    assert "".join(watch(lambda: checked_stream(client.responses.stream(**request), **option), event_text)[:-1]) == text


def test_it_is_still_a_stream(server, client):
    stream = chat_chunks(client.responses.create(model="m", input=ASK, stream=True))
    assert isinstance(stream, openai.Stream)
    assert next(stream).choices[0].delta.role == "assistant"
    assert stream.response.headers["x-request-id"] == "req_sample"
    stream.close()
    assert stream.response.is_closed
