"""Correct migrations pass, and each of them, broken in one way, does not."""

import sys
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[2] / "fixtures" / "verify"
SYSTEM = '{"role": "system", "content": "You work for a museum."},'
CALLS = '[item for item in first.output if item.type == "function_call"]'
IS_CUT = 'completion.incomplete_details and completion.incomplete_details.reason == "max_output_tokens"'

# The program, the correct text, the faulty text, and a word that the difference must show.
FAULTS = {
    "store left on": ("caption", "store=False,", "", "store"),
    "image detail dropped": ("caption", ', "detail": "low"', "", "content[1].detail"),
    "image URL still an object": ("caption", '"image_url": photo', '"image_url": {"url": photo}', "Invalid type"),
    "text part not renamed": ("caption", '"input_text"', '"text"', "Invalid value: 'text'"),
    "input_text from the assistant": ("caption", '"output_text", "text"', '"input_text", "text"', "'input_text'"),
    "system message lost": ("caption", SYSTEM, "", "conversation[0]"),
    "token cap lost": ("caption", "max_output_tokens=limit,", "", "token_cap"),
    "token cap not renamed": ("caption", "max_output_tokens=", "max_tokens=", "TypeError"),
    "temperature 0 taken for a no-op": ("caption", "temperature=0,", "", "temperature"),
    "verbosity lost": ("caption", 'text={"verbosity": "low"},', "", "verbosity"),
    "timeout lost": ("caption", "timeout=20,", "", "timeout"),
    "another model": ("caption", "gpt-5.4", "gpt-5.5", "model"),
    "output[0]": ("caption", "content(completion)", "completion.output[0].content[0].text", "TypeError"),
    "None became an empty text": ("caption", "is_cut_off else None", 'is_cut_off else ""', "refusal"),
    "a failed reply passes": ("caption", '== "failed"', '== "cancelled"', "failed"),
    "an empty answer became None": ("caption", "content(completion)", "content(completion) or None", "empty"),
    "wrong token counter": ("caption", "usage.input_tokens,", "usage.output_tokens,", "prompt_tokens"),
    "Chat's token counter": ("caption", "usage.input_tokens,", "usage.prompt_tokens,", "AttributeError"),
    "created became a float": ("caption", "int(completion.created_at)", "completion.created_at", "created"),
    "a filter taken for the cap": ("caption", IS_CUT, 'completion.status == "incomplete"', "filtered"),
    "strict left out": ("loans", ', "strict": False', "", "tools[0].strict"),
    "description lost": ("loans", '"description": "Where a book is", ', "", "tools[0].description"),
    "tool choice still nested": (
        "loans",
        '"name": "find_book"}, s',
        '"function": {"name": "find_book"}}, s',
        "choice.name",
    ),
    "forced tool became auto": ("loans", '{"type": "function", "name": "find_book"}, s', '"auto", s', "tool_choice"),
    "id for call_id": ("loans", "call.call_id", "call.id", "No tool call found"),
    "reasoning not replayed": ("loans", "extend(first.output)", f"extend({CALLS})", "required 'reasoning' item"),
    "calls not replayed": ("loans", "messages.extend(first.output)", "", "No tool call found"),
    "output appended as one item": ("loans", "extend(first.output)", "append(first.output)", "Invalid type"),
    "items dumped": ("loans", "extend(first.output)", "extend([i.model_dump() for i in first.output])", "status"),
    "result not a string": ("loans", "json.dumps(shelf)", "shelf", "input[3].output"),
    "Chat's type name": ("loans", '== "function_call"', '== "function"', "No tool output found"),
    "schema no longer strict": ("tags", ', "strict": True', "", "format.strict"),
    "effort lost": ("tags", 'reasoning={"effort": "low"},', "", "reasoning_effort"),
    "commentary reaches the parser": ("tags", "answer(reply)", "reply.output_text", "commentary"),
    "include_usage kept": ("story", "store=False,", 'store=False, stream_options={"include_usage": True},', "usage"),
    "refusal shown as text": ("story", '== "response.output_text.delta"', '.endswith(".delta")', "cannot"),
    "stream failure swallowed": ("story", '"response.failed", "error"', '"error",', "stream fails"),
}
# These need control flow, so only a run shows them. Each also names the scenario to run.
FAULTS_IN_A_RUN = {
    "error event swallowed": ("story", '"response.failed", "error"', '"response.failed",', "broken off", "error-event"),
}


def migrate(scratch, program, right="", wrong=""):
    original, migrated = ((FIXTURES / side / f"{program}.py").read_text() for side in ("original", "migrated"))
    assert right in migrated
    scratch.migrate_by_hand({"main.py": original}, {"main.py": migrated.replace(right, wrong)})


@pytest.mark.parametrize("program", ["caption", "loans", "tags", "story"])
def test_a_correct_migration_passes(scratch, program):
    migrate(scratch, program)
    report = scratch.report("--against", "HEAD")
    assert (report["differences"], report["exit"]) == ([], 0)
    assert report["summary"]["same"] == report["summary"]["calls"]


def test_a_correct_migration_passes_a_run(scratch):
    migrate(scratch, "story")
    report = scratch.report("--against", "HEAD", "--scenario", "error-event", "--", sys.executable, "main.py")
    assert report["exit"] == 0
    assert report["calls"][0]["scenarios"] == {"stream": "same", "error event": "same"}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_reported(scratch, fault):
    *edit, sign = FAULTS[fault]
    migrate(scratch, *edit)
    report = scratch.report("--against", "HEAD")
    assert report["exit"] == 1
    assert any(sign in f"{it['field']} {it['new']} {it['scenarios']}" for it in report["differences"])


@pytest.mark.parametrize("fault", FAULTS_IN_A_RUN)
def test_a_fault_is_reported_by_a_run(scratch, fault):
    *edit, sign, scenario = FAULTS_IN_A_RUN[fault]
    migrate(scratch, *edit)
    report = scratch.report("--against", "HEAD", "--scenario", scenario, "--", sys.executable, "main.py")
    (difference,) = report["differences"]
    assert sign in f"{difference['old']} {difference['new']}"
    assert (difference["field"], difference["source"]["line"], report["exit"]) == ("stdout, line 1", 4, 1)
