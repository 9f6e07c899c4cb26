"""Only a project that runs a type checker gets the lines that only a type checker reads."""

import pytest

from migrator.engine.adapters.copying import new_module
from migrator.engine.adapters.library import defined_names
from tests.harness import migrate
from tests.trees import plant

PROGRAM = """import json, sys
import openai

reply = openai.chat.completions.create(model="m", messages=json.load(sys.stdin))
print(reply.choices[0].message.refusal)
"""


@pytest.mark.parametrize("checker", [{}, {"mypy.ini": "[mypy]\n"}])
def test_overloads_and_type_imports_follow_the_checker(tmp_path, checker):
    plant(tmp_path, {"main.py": PROGRAM, **checker})

    migrate(tmp_path, "fix", "--no-cache", exits=(0,))

    after = (tmp_path / "main.py").read_text()
    assert "def get_refusal" in after
    assert ("@overload" in after) == ("TYPE_CHECKING" in after) == bool(checker)


def test_every_untyped_definition_loads():
    names = {}
    exec(new_module(defined_names(), is_typed=False), names)
    assert set(defined_names()) <= names.keys()
