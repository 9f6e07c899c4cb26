import datetime
import enum
import json
import uuid
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from migrator.verify.examples import example_of
from migrator.verify.scenarios import SCENARIOS, replies_for
from migrator.verify.server import Request

USER = {"role": "user", "content": 'Give JSON with "city".'}
TOOLS = [{"type": "function", "function": {"name": name}} for name in "fg"]


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Part(BaseModel):
    parts: list["Part"]
    spare: "Part | None"


class Order(BaseModel):
    id: uuid.UUID
    day: datetime.date
    size: Size
    kind: Literal["order"]
    code: str = Field(min_length=12, max_length=12)
    short: str = Field(max_length=2)
    share: float = Field(gt=0, lt=1)
    count: int = Field(ge=100, multiple_of=7)
    debt: int = Field(lt=-5)
    tags: list[str] = Field(min_length=3)
    pair: tuple[int, bool]
    prices: dict[str, float]
    part: Part


@pytest.mark.parametrize("variant", range(3))
def test_an_example_fits_its_schema(variant):
    order = Order.model_validate_json(json.dumps(example_of(Order.model_json_schema(), variant)), strict=True)
    assert order.part.parts


def test_a_schema_that_is_not_valid_still_gives_a_value():
    schema = {
        "properties": {"a": {"$ref": "#/missing"}, "b": {"enum": 5, "minLength": "x"}, "c": {"$ref": "#/properties/c"}}
    }
    assert set(example_of(schema)) == {"a", "b", "c"}


def replies(**body):
    return replies_for(Request("chat", {"model": "m", "messages": [USER], **body}), tuple(SCENARIOS))


def test_scenarios_fit_the_request():
    assert not {"tool call", "tool calls", "stream fails"} & replies().keys()
    assert {"stream", "stream fails", "overflow"} <= replies(stream=True).keys()
    assert [call.name for call in replies(tools=TOOLS)["tool calls"].calls] == ["f", "g"]
    assert len(replies(tools=TOOLS, parallel_tool_calls=False)["tool calls"].calls) == 1
    assert "Azure filter" not in replies()
    assert "tool call" not in replies(tools=TOOLS, tool_choice="none")
    assert json.loads(replies(response_format={"type": "json_object"})["JSON"].text) == {"city": "sample"}


def test_a_forced_tool_is_called_until_it_has_answered():
    forced = {"tools": TOOLS, "tool_choice": TOOLS[1]}
    assert [call.name for call in replies(**forced)["forced tool"].calls] == ["g"]
    assert replies(**forced, messages=[{"role": "tool", "tool_call_id": "call_1", "content": "done"}])["text"].text
