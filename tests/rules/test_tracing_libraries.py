"""Programs under the real tracing libraries, none of which exports anything."""

import pytest

from migrator.verify.server import Reply
from tests import harness
from tests.trees import plant

CLIENT = "from openai import OpenAI\n\nclient = OpenAI()\n"
CHAT = 'client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])\n'
RESPONSES = 'client.responses.create(model="gpt-5.5", input="Hi", store=False)\n'
COUNT = "print(len(recorded()))\n"
SCRIPT = [Reply(text="Hello there")]

SPANS = """
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

exporter = InMemorySpanExporter()
processor, recorded = SimpleSpanProcessor(exporter), exporter.get_finished_spans
"""
OPENTELEMETRY = f"""{SPANS}
from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

provider = TracerProvider()
provider.add_span_processor(processor)
OpenAIInstrumentor().instrument(tracer_provider=provider)
"""
LOGFIRE = f"""{SPANS}
import logfire

logfire.configure(send_to_logfire=False, console=False, additional_span_processors=[processor])
logfire.instrument_openai(client)
"""
LUNARY = """
import lunary

events = []
lunary.track_event = lambda kind, event, *others, **details: events.append(event)
lunary.monitor(client)


def recorded():
    return [event for event in events if event == "end"]
"""
LANGSMITH = """
from langsmith import tracing_context
from langsmith.wrappers import wrap_openai

tracing = tracing_context(enabled="local")
tracing.__enter__()
"""
BRAINTRUST = "from braintrust import wrap_openai\n"
STREAMS = """
import asyncio

from openai import AsyncOpenAI, OpenAI

client, async_client = wrap_openai(OpenAI()), wrap_openai(AsyncOpenAI())
messages = [{"role": "user", "content": "Hi"}]


def ask(stream):
    return client.chat.completions.create(model="gpt-5.5", messages=messages, stream=stream)


async def ask_async(stream):
    return await async_client.chat.completions.create(model="gpt-5.5", messages=messages, stream=stream)


async def main():
    print((await ask_async(False)).choices[0].message.content)
    print([chunk.choices[0].delta.content async for chunk in await ask_async(True)])


print(ask(False).choices[0].message.content)
print([(chunk.choices[0].delta.content, chunk.choices[0].finish_reason) for chunk in ask(True)])
for chunk in client.chat.completions.create(model="gpt-5.5", messages=messages, stream=True):
    print(chunk.choices[0].delta.content or "", end="")
asyncio.run(main())
"""


@pytest.mark.parametrize("setup", [OPENTELEMETRY, LUNARY], ids=["openai_v2", "lunary"])
def test_a_library_that_misses_responses_holds_the_call(setup, tmp_path):
    plant(tmp_path, {"main.py": CLIENT + setup + CHAT + COUNT + RESPONSES + COUNT})

    assert harness.observed(tmp_path, SCRIPT)[:2] == (None, "1\n1\n"), "the library now records Responses"
    blockers = [finding["blocker"]["code"] for finding in harness.check(tmp_path) if finding["code"] == "RM101"]
    assert blockers == ["RM112"]


def test_logfire_records_the_migrated_call(tmp_path):
    plant(tmp_path, {"main.py": CLIENT + LOGFIRE + CHAT + COUNT})

    harness.migrate(tmp_path, "fix", "--no-cache", exits=(0,))

    crash, output, requests = harness.observed(tmp_path, SCRIPT)
    assert (crash, output, [request.api for request in requests]) == (None, "1\n", ["responses"])


@pytest.mark.parametrize("setup", [LANGSMITH, BRAINTRUST], ids=["langsmith", "braintrust"])
def test_a_wrapped_stream_is_read_as_before(setup, tmp_path):
    original, migrated = (plant(tmp_path / name, {"main.py": setup + STREAMS}) for name in ("original", "migrated"))

    harness.migrate(migrated, "fix", "--no-cache", "--assume-responses", exits=(0,))

    assert "chat.completions.create" not in (migrated / "main.py").read_text()
    harness.assert_same_behaviour(original, migrated, SCRIPT)
