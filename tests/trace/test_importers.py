"""However a file gets at a function, its read of the result moves with the call, or the call stays."""

import pytest

from tests.harness import migrate
from tests.trees import plant

# It has a caller of its own, so that nothing but the other file can hold the call.
LLM = """\
from openai import OpenAI


def ask():
    return OpenAI().chat.completions.create(model="gpt-5.5", messages=[])


print(ask().choices[0].message.content)
"""
# The files besides `bot/llm.py`, and how main.py then calls the function.
FOLLOWED = {
    "as a member of its package": ({"bot/__init__.py": "from . import llm"}, "import bot", "bot.llm.ask"),
    "under another name": ({"bot/__init__.py": "from . import llm as ai"}, "from bot import ai", "ai.ask"),
    "through another module": ({"deps.py": "from bot import llm"}, "import deps", "deps.llm.ask"),
    "through a star": ({"deps.py": "from bot import llm"}, "from deps import *", "llm.ask"),
    "after a backslash": ({"bot/other.py": ""}, "from bot import other, \\\n    llm as ai", "ai.ask"),
    "by a name that Python takes for the same": ({}, "from bot import \uff4clm", "ll\uff4d.\uff41sk"),
    "by importlib": ({}, "import importlib", 'importlib.import_module("bot.llm").ask'),
    "handed over": (
        {"deps.py": "from bot import llm\ndef get():\n    return llm"},
        "from deps import get",
        "get().ask",
    ),
}
HELD = {
    "by getattr": ({}, "from bot import llm", 'getattr(llm, "ask")'),
    "lazily": (
        {"bot/__init__.py": "def __getattr__(name):\n    from . import llm\n    return getattr(llm, name)"},
        "from bot import ask",
        "ask",
    ),
    "by sys.path": ({}, 'import sys\nsys.path.insert(0, "bot")\nfrom llm import ask', "ask"),
    "past a namesake": ({"llm.py": ""}, 'import sys\nsys.path.insert(0, "bot")\nfrom llm import ask', "ask"),
}


def fixed(folder, files, imports, function):
    main = f"{imports}\nprint({function}().choices[0].message.content)"
    files = {"bot/__init__.py": "", "bot/llm.py": LLM, "main.py": main, **files}
    migrate(plant(folder, {name: f"{text}\n" for name, text in files.items()}), "fix", "--no-cache")
    return ["output_text" in (folder / name).read_text() for name in ("bot/llm.py", "main.py")]


@pytest.mark.parametrize("way", FOLLOWED)
def test_the_reader_moves_with_the_call(tmp_path, way):
    assert fixed(tmp_path, *FOLLOWED[way]) == [True, True]


@pytest.mark.parametrize("way", HELD)
def test_a_reader_that_we_cannot_follow_holds_the_call(tmp_path, way):
    assert fixed(tmp_path, *HELD[way]) == [False, False]


def test_getattr_for_another_name_holds_nothing(tmp_path):
    files = {"deps.py": 'from bot import llm\nprint(getattr(llm, "VERSION", None))'}

    assert fixed(tmp_path, files, "from bot.llm import ask", "ask") == [True, True]
