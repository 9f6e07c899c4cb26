"""The description of both APIs, beside the installed SDK: what that lacks or adds must be looked at."""

import inspect
from operator import attrgetter
from typing import get_args

import pytest
from openai import __version__
from openai._legacy_response import LegacyAPIResponse
from openai.lib.streaming.chat import ChatCompletionStream, ChatCompletionStreamEvent
from openai.lib.streaming.responses import ResponseStream, ResponseStreamEvent
from openai.resources.chat import Completions
from openai.resources.responses import Responses
from openai.types import responses
from openai.types.chat import ChatCompletion, ChatCompletionChunk, ParsedChatCompletion
from packaging.version import Version
from pydantic import BaseModel

from migrator.spec.events import HELPER_EVENTS, LAST_EVENTS
from migrator.spec.floors import KEYWORD_FLOORS, Floor
from migrator.spec.mapping import NO_OPS, RENAMED, UNCHANGED
from migrator.spec.old_results import OLD_FIELDS
from migrator.spec.results import CHAT, ITEMS, RESPONSES, ResultPart, Shape
from migrator.spec.types import COUNTERPARTS


def keywords(method):
    return inspect.signature(method).parameters.keys() - {"self"}


def models(annotation):
    """The classes in a type, through lists and unions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {annotation}
    return {model for argument in get_args(annotation) for model in models(argument)}


def classes_by_shape(table, starts):
    """The SDK's classes that have each shape, found by reading the table's fields from those of `starts`."""
    found = {shape: set() for shape in table}
    waiting = [(shape, model) for shape, annotation in starts for model in models(annotation)]
    for shape, model in waiting:
        shape = table.get(shape, {}).get(ITEMS, shape)
        if shape in table and model not in found[shape]:
            found[shape].add(model)
            for name, field in model.model_fields.items():
                waiting += [(table[shape].get(name), inner) for inner in models(field.annotation)]
    return found


def field_names(classes):
    return {name for model in classes for name in model.model_fields}


def events(union):
    return {get_args(model.model_fields["type"].annotation)[0]: model for model in models(union)}


CHAT_CLASSES = classes_by_shape(
    CHAT,
    [
        (Shape.COMPLETION, ChatCompletion | ParsedChatCompletion | ChatCompletionChunk),
        (Shape.HELPER_EVENT, ChatCompletionStreamEvent),
    ],
)
RESPONSES_CLASSES = classes_by_shape(
    RESPONSES, [(ResultPart.RESPONSE, responses.ParsedResponse), (ResultPart.EVENT, ResponseStreamEvent)]
)


def test_each_of_chats_keywords_is_described():
    reshaped = {"tools", "tool_choice", "logprobs", "stream_options"}  # each has a rule of its own
    assert {*RENAMED, *UNCHANGED, *NO_OPS, *reshaped} == keywords(Completions.create)


def test_responses_takes_the_keywords_that_it_is_said_to():
    taken = keywords(Responses.create)
    assert {*UNCHANGED, *KEYWORD_FLOORS, *(new.partition(".")[0] for new in RENAMED.values())} <= taken
    assert taken & {*RENAMED, *NO_OPS} == {"top_p", "extra_body"}


@pytest.mark.parametrize("shape", [shape for shape in CHAT if CHAT_CLASSES[shape]])
def test_chats_shapes_have_the_sdks_fields(shape):
    only_in_the_sdk = {Shape.COMPLETION: {"obfuscation"}}  # padding, which a rebuilt chunk lacks
    only_here = {Shape.DELTA: {"parsed", "annotations"}}  # of a whole reply, which the same code may read
    described = CHAT[shape].keys() - only_here.get(shape, set())
    assert described == field_names(CHAT_CLASSES[shape]) - only_in_the_sdk.get(shape, set())


@pytest.mark.parametrize(
    ("fields", "classes"),
    [
        (CHAT[Shape.RAW], [LegacyAPIResponse]),
        (CHAT[Shape.HELPER_STREAM], [ChatCompletionStream]),
        (RESPONSES[ResultPart.STREAM], [ResponseStream]),
        *((RESPONSES[part], found) for part, found in RESPONSES_CLASSES.items() if found),
        *((OLD_FIELDS[shape], found) for shape, found in CHAT_CLASSES.items() if shape in OLD_FIELDS),
    ],
)
def test_the_sdk_has_what_is_followed(fields, classes):
    members = {name for one in classes for name in (*dir(one), *getattr(one, "model_fields", ()))}
    assert {name.removesuffix("()") for name in fields} - {ITEMS} <= members


def test_each_shape_with_fields_is_reached_in_the_sdk():
    unreached = {shape for shape, found in (CHAT_CLASSES | RESPONSES_CLASSES).items() if not found}
    iterables = {shape for shape, fields in {**CHAT, **RESPONSES}.items() if ITEMS in fields}
    assert unreached - iterables == {Shape.RAW, ResultPart.RAW}


def test_events_and_their_fields():
    old, new = events(ChatCompletionStreamEvent), events(ResponseStreamEvent)
    assert {name for name in old.keys() - HELPER_EVENTS.keys() if not name.startswith("logprobs.")} == {"chunk"}
    for name, (new_name, fields) in HELPER_EVENTS.items():
        assert set(fields) <= field_names([old[name]])
        assert set(fields.values()) <= field_names([new[new_name]])
    assert all("response" in new[name].model_fields for name in LAST_EVENTS)


def test_the_counterparts_of_chats_types_exist():
    assert all(attrgetter(name)(responses) for name in COUNTERPARTS.values())


def test_no_floor_is_above_the_sdk_that_the_cases_run_on():
    assert max(map(Version, (*Floor, *KEYWORD_FLOORS.values()))) <= Version(__version__)
