import inspect
import re

from migrator_rules.responses.retired_model import SHUTDOWNS
from openai.types.shared import chat_model


def test_the_table_is_the_one_in_the_sdk():
    entries = re.findall(r'- ("[^:]*):\s+Announced\s+shutdown\s+date:\s+([\d-]+)', inspect.getsource(chat_model))

    assert {model: day for models, day in entries for model in re.findall(r'"(.*?)"', models)} == SHUTDOWNS
