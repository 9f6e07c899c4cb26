"""Code that `fix` wrote, as it is and after a later edit."""

import pytest

from tests import harness
from tests.trees import plant

CHAT = """\
import json

from openai import OpenAI

client = OpenAI()
tools = [{"type": "function", "function": {"name": "clock"}}]
choice = {"type": "function", "function": {"name": "clock"}}
history = [{"role": "user", "content": [{"type": "text", "text": "Time?"}]}]
print(json.dumps([tools, choice]))
completion = client.chat.completions.create(model="gpt-5.5", messages=history, tools=tools, tool_choice=choice)
history.append(completion.choices[0].message)
for call in completion.choices[0].message.tool_calls:
    history.append({"role": "tool", "tool_call_id": call.id, "content": "noon"})
print(history)
for chunk in client.chat.completions.create(model="gpt-5.5", messages=history, stream=True):
    print(chunk.choices[0].delta.content or "", end="")
for piece in client.chat.completions.create(model="gpt-5.5", messages=history, stream=True):
    print(piece.choices and piece.choices[0].delta.tool_calls)
"""


@pytest.fixture(params=[{}, {"other.py": "import main\n"}], ids=["inline", "shared"])
def migrated(request, tmp_path):
    files = {"main.py": CHAT, "requirements.txt": "openai==1.92.0\n", **request.param}
    harness.migrate(plant(tmp_path, files), "fix", "--no-cache")
    return tmp_path


def test_chat_shapes_behind_adapters_draw_nothing(migrated):
    text = (migrated / "main.py").read_text()
    for adapter in ("to_input", "to_tools", "to_tool_choice", "to_chat_message", "checked", "chat_chunks"):
        assert f"{adapter}(" in text

    assert harness.check(migrated) == []


def test_events_are_still_followed_through_checked(migrated):
    main = migrated / "main.py"
    main.write_text(main.read_text().replace("event.delta,", "event.choices,"))

    assert [(finding["code"], finding["outcome"]) for finding in harness.check(migrated)] == [("RM511", "held")]
