import pytest

from migrator.calls.sdk import SDK
from migrator.model.settings import Settings
from migrator.project.files import Project
from migrator.project.workspace import Workspace
from migrator.trace.annotations import OWN_CLASS, UNREAD, declared
from migrator.trace.tracer import Tracer
from tests.trees import plant

PRELUDE = """\
import typing as t
from collections.abc import Sequence
from typing import Annotated, Literal, Optional, Union
from openai.types.chat import ChatCompletion as Reply
import kinds
from kinds import Maybe, Optionally
Json = Union[str, list["Json"]]
type Text = str
"""
KINDS = "from typing import Optional\nMaybe = Optional[str]\nclass Optionally: ...\n"


def read(folder, annotation):
    plant(folder, {"main.py": f"{PRELUDE}x: {annotation}\n", "kinds.py": KINDS})
    workspace = Workspace(Project.find([folder], Settings()))
    return declared(Tracer(workspace, SDK), workspace.module(folder / "main.py").root.children[-1]["annotation"])


@pytest.mark.parametrize(
    ("annotation", "alternatives"),
    [
        ("str", {"str"}),
        ("Text", {"str"}),
        ("'str'", {"str"}),
        ("Annotated[str, 'None', None]", {"str"}),
        ("Literal['None']", {"str"}),
        ("str | None", {"str", "None"}),
        ("t.Optional['str']", {"str", "None"}),
        ("Union[str, None]", {"str", "None"}),
        ("Maybe", {"str", "None"}),
        ("'kinds.Maybe'", {"str", "None"}),
        ("Optionally", {OWN_CLASS}),
        ("list[Maybe]", {"list"}),
        ("Sequence[str]", {"typing.Sequence"}),
        ("Json", {"str", "list"}),
        ("'not a type'", {UNREAD}),
    ],
)
def test_what_a_value_may_be(tmp_path, annotation, alternatives):
    assert read(tmp_path, annotation).alternatives == alternatives


def test_types_between_brackets_are_mentioned_by_their_own_names(tmp_path):
    found = read(tmp_path, "dict[str, 'Optional[Reply]']")

    assert found.mentioned == {"dict", "str", "None", "openai.types.chat.ChatCompletion"}
    assert not found.allows_none
