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


MAY_STREAM = """
for streams in (True, False):
    result = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}], stream=streams)
    if streams:
        print([chunk.choices[0].delta.content for chunk in result])
    else:
        print(result.choices[0].message.content)
"""


@pytest.mark.parametrize("library", ["langsmith.wrappers", "braintrust"])
def test_a_wrapped_stream_gives_chats_chunks(library, tmp_path):
    plant(
        tmp_path, {"main.py": f"from {library} import wrap_openai\n{CLIENT}client = wrap_openai(client)\n{MAY_STREAM}"}
    )

    harness.migrate(tmp_path, "fix", "--no-cache", "--assume-responses", exits=(0,))

    crash, output, requests = harness.observed(tmp_path, [Reply(text="Hi")])
    assert (crash, output) == (None, "['', 'Hi', None]\nHi\n")
    assert {request.api for request in requests} == {"responses"}
