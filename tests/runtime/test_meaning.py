"""For generated requests, what the adapters send means what Chat was sent. The judge shares no code with them."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from migrator.runtime.bridge import via_responses
from migrator.runtime.bridge_parts import (
    WithCustomTools,
    WithFormats,
    WithFunctions,
    WithLogprobs,
    WithStreams,
    WithTools,
)
from migrator.runtime.chunkers import FullChunker
from migrator.verify.compare import compare_requests
from migrator.verify.server import Reply


def shape(required, **optional):
    strategies = {
        key: value if isinstance(value, st.SearchStrategy) else st.just(value) for key, value in required.items()
    }
    return st.fixed_dictionaries(strategies, optional=optional)


def nested(kind, required, **optional):
    return shape({"type": kind, kind: shape(required, **optional)})


def maybe(*values):
    return st.sampled_from([None, *values])


TEXT = st.text('aé \n"{', min_size=1, max_size=5)
TEXT_PART = shape({"type": "text", "text": TEXT})
TEXTS = TEXT | st.lists(TEXT_PART, min_size=1, max_size=2)
PART = st.one_of(
    TEXT_PART,
    nested("image_url", {"url": "https://example.com/a.png"}, detail=st.sampled_from(["low", "high", "auto"])),
    nested("file", {"file_id": "file-1"}),
    nested("file", {"file_data": "data:application/pdf;base64,AA==", "filename": "a.pdf"}),
)
SAID = st.one_of(
    shape({"role": st.sampled_from(["system", "developer"]), "content": TEXTS}),
    shape({"role": "user", "content": TEXT | st.lists(PART, min_size=1, max_size=3)}),
    shape({"role": "assistant", "content": TEXTS}, refusal=maybe("No."), annotations=st.just([]), audio=st.none()),
    shape(
        {"role": "assistant", "content": st.lists(TEXT_PART | shape({"type": "refusal", "refusal": TEXT}), min_size=1)}
    ),
)
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"], "additionalProperties": False}
SPEC = shape({"name": "find"}, description=TEXT, parameters=st.just(SCHEMA))
GRAMMAR = nested("grammar", {"syntax": "regex", "definition": "a+"})
FIND, SHELL = {"type": "function", "function": {"name": "find"}}, {"type": "custom", "custom": {"name": "shell"}}
TOOLS = shape(
    {
        "tools": st.tuples(
            shape(
                {
                    "type": "function",
                    "function": SPEC | shape({"name": "find", "parameters": SCHEMA}, strict=maybe(True, False)),
                }
            ),
            nested("custom", {"name": "shell"}, description=TEXT, format=GRAMMAR | st.just({"type": "text"})),
        ).map(list)
    },
    tool_choice=maybe("auto", "none", "required", FIND, SHELL)
    | nested("allowed_tools", {"mode": "required", "tools": [FIND, SHELL]}),
    parallel_tool_calls=st.booleans(),
)
FUNCTIONS = shape({"functions": st.lists(SPEC, min_size=1, max_size=1)}, function_call=maybe("auto", {"name": "find"}))
SETTINGS = shape(
    {"model": "gpt-5.4"},
    response_format=maybe({"type": "text"}, {"type": "json_object"})
    | nested("json_schema", {"name": "answer", "schema": SCHEMA}, strict=maybe(True, False), description=TEXT),
    max_completion_tokens=maybe(16, 500),
    temperature=maybe(0, 0.5),
    top_p=maybe(1, 0.5),
    store=maybe(True, False),
    reasoning_effort=maybe("none"),
    logprobs=maybe(True, False),
    n=maybe(1),
    stop=maybe([]),
    presence_penalty=maybe(0),
    user=TEXT,
    timeout=maybe(7),
)


@st.composite
def conversations(draw):
    messages = [{"role": "system", "content": "Answer in JSON."}]
    for turn, kind in enumerate(draw(st.lists(st.sampled_from(["said", "said", "tools", "legacy"]), max_size=5))):
        reply = draw(shape({"role": "assistant"}, content=st.none() | TEXTS))
        if kind == "said":
            messages.append(draw(SAID))
        elif kind == "legacy":
            messages.append({**reply, "function_call": {"name": "find", "arguments": draw(TEXT)}})
            messages.append({"role": "function", "name": "find", "content": draw(TEXT)})
        else:
            call = nested("function", {"name": "find", "arguments": TEXT}) | nested(
                "custom", {"name": "shell", "input": TEXT}
            )
            calls = [
                {**c, "id": f"call_{turn}_{n}"} for n, c in enumerate(draw(st.lists(call, min_size=1, max_size=3)))
            ]
            messages.append({**reply, "tool_calls": calls})
            messages += [
                {"role": "tool", "tool_call_id": c["id"], "content": draw(TEXTS)} for c in draw(st.permutations(calls))
            ]
    return messages


@settings(
    max_examples=100, derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
@given(conversations(), st.just({}) | TOOLS | FUNCTIONS, SETTINGS)
def test_a_converted_request_means_the_same(listening, client, messages, tools, options):
    listening.play([Reply(text="{}")])
    client.chat.completions.create(messages=messages, **tools, **options)
    parts = (WithTools, WithFormats, WithFunctions, WithCustomTools, WithLogprobs, WithStreams)
    via_responses(client, *parts, chunker=FullChunker).create(messages=messages, **tools, **options)
    old, new = listening.requests
    assert new.api == "responses"
    assert compare_requests(old, new) == []
