"""The first form, on what `fix` writes."""

import shutil
from pathlib import Path

import pytest

HEAD = "from openai import OpenAI\nclient = OpenAI()\n"
ASK = 'client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])'
ASKED = 'client.responses.create(model="m", input=[{"role": "user", "content": "Hi"}], store=False)'


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_sample_project_passes_and_is_left_alone(scratch):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "sample", scratch.root, dirs_exist_ok=True)
    before = files_of(scratch.root)
    report = scratch.report("--no-cache")
    assert report["exit"] == 0
    assert report["summary"]["same"] == len(report["calls"]) > 1
    assert all(call["reads"] for call in report["calls"])
    assert files_of(scratch.root) == before


@pytest.mark.parametrize(("prefix", "maker"), [("", "OpenAI"), ("async ", "AsyncOpenAI")])
def test_a_loop_over_the_helpers_rebuilt_events_is_compared(scratch, prefix, maker):
    program = f"""
        from openai import {maker}
        {prefix}def main():
            {prefix}with {ASK.replace("client", f"{maker}()").replace("create", "stream")} as stream:
                {prefix}for event in stream:
                    if event.type == "content.done":
                        print(event.content)
        """
    scratch.write({"main.py": program})
    report = scratch.report("--no-cache")
    assert (report["exit"], report["differences"]) == (0, [])
    assert report["calls"][0]["reads"]


def test_the_program_is_not_run(scratch):
    scratch.write(
        {
            "main.py": f"""{HEAD}
import pathlib
def prompt():
    pathlib.Path("ran").write_text("yes")
    return open("opened", "w").name
reply = client.chat.completions.create(model="m", messages=[{{"role": "user", "content": "Read " + prompt()}}])
print(reply.choices[0].message.content)
"""
        }
    )
    assert scratch.report("--no-cache")["exit"] == 0
    assert [path.name for path in scratch.root.iterdir()] == ["main.py"]


def test_dropped_settings_and_placeholders_are_no_difference(scratch):
    scratch.write(
        {
            "main.py": f"""{HEAD}
def ask(history, tools, limit, temperature):
    reply = client.chat.completions.create(
        model="m", messages=history, tools=tools, max_tokens=limit, temperature=temperature, seed=7
    )
    return reply.choices[0].finish_reason
"""
        }
    )
    (call,) = scratch.report("--drop", "seed")["calls"]
    assert (call["verdict"], call["scenarios"]["tool call"], call["reads"]) == ("same", "same", 1)


def test_a_read_that_was_missed_in_another_file_is_found(scratch):
    show = "def show(reply):\n    print(reply.choices[0].message.content)\n"
    main = f"{HEAD}from view import show\nshow({{}})\n"
    scratch.migrate_by_hand({"main.py": main.format(ASK), "view.py": show}, {"main.py": main.format(ASKED)})
    (difference, *_) = scratch.report("--against", "HEAD")["differences"]
    assert (difference["source"]["path"], difference["source"]["line"]) == ("view.py", 2)
    assert difference["new"].startswith("raises AttributeError")


def test_arguments_are_followed_through_imports_and_nested_loops(scratch):
    prompts = """
        def build(earlier):
            messages = [*earlier]
            for topic in ["tea", "rain"]:
                for mood in ["glad", "sad"]:
                    if mood == "glad":
                        messages.append({"role": "user", "content": f"{mood} {topic}"})
            return messages
        """
    head = f"{HEAD}from shop.prompts import build\n"
    original = head + 'client.chat.completions.create(model="m", messages=build(load()))'
    migrated = head + 'client.responses.create(model="m", input=build(load())[:2], store=False)'
    scratch.migrate_by_hand({"main.py": original, "src/shop/prompts.py": prompts}, {"main.py": migrated})
    (difference,) = scratch.report("--against", "HEAD")["differences"]
    assert (difference["field"], difference["old"]["content"]) == ("conversation[2]", ["glad rain"])


def test_each_caller_gives_a_sample(scratch):
    callers = 'ask("Hi")\nask([{"type": "text", "text": "Hi"}])\n'
    function = HEAD + "def ask(content):\n    {}\n"
    original, migrated = (function.format(call.replace('"Hi"', "content")) + callers for call in (ASK, ASKED))
    scratch.migrate_by_hand({"main.py": original}, {"main.py": migrated})
    assert "Invalid value: 'text'" in scratch.report("--against", "HEAD")["differences"][0]["new"]


def test_the_class_of_an_error_counts_only_where_a_handler_sees_it(scratch):
    def program(call, handler):
        return f"{HEAD}def ask():\n    return {call}\ntry:\n    ask()\nexcept {handler}:\n    pass\n"

    old = ASK.replace("create", "parse").replace("])", "], response_format=Answer)")
    new = ASKED.replace("create", "parse").replace("False)", "False, text_format=Answer)")
    for handler, exit_code in (("KeyError", 0), ("LengthFinishReasonError", 1)):
        scratch.migrate_by_hand({"main.py": program(old, handler)}, {"main.py": program(new, handler)})
        assert scratch.report("--against", "HEAD", "--scenario", "cut-off")["exit"] == exit_code


@pytest.mark.parametrize(
    ("handler", "scenarios"),
    [
        ("NotFoundError:\n    pass", ["unknown model"]),
        ("APIError as error:\n    if 'maximum context' not in str(error):\n        raise", ["overflow"]),
        ("APIError as error:\n    print(error.body['innererror'])", ["Azure filter"]),
        ("APIError as error:\n    if error.code == 'model_not_found':\n        print(error.body['message'])", []),
    ],
)
def test_a_handler_must_find_the_same_in_an_error(scratch, handler, scenarios):
    head = "from openai import AzureOpenAI\nclient = AzureOpenAI()\n" if "inner" in handler else HEAD
    old, new = (f"{head}try:\n    {call}\nexcept {handler}" for call in (ASK, ASKED))
    scratch.migrate_by_hand({"main.py": old}, {"main.py": new})
    report = scratch.report("--against", "HEAD", "--scenario", "overflow,unknown-model,azure-filter")
    assert [name for difference in report["differences"] for name in difference["scenarios"]] == scenarios


def test_an_azure_deployment_must_move_into_the_model(scratch):
    head = 'from openai import AzureOpenAI\nclient = AzureOpenAI(azure_deployment="west")\n'
    scratch.migrate_by_hand({"main.py": head + ASK}, {"main.py": head + ASKED})
    (difference,) = scratch.report("--against", "HEAD")["differences"]
    assert (difference["field"], difference["old"], difference["new"]) == ("model", "west", "m")


def test_what_cannot_be_sampled_is_no_pass(scratch):
    call = '[{"role": "tool", "tool_call_id": "call_1", "content": "done"}]'
    original = HEAD + f'client.chat.completions.create(model="m", messages={call})'
    scratch.migrate_by_hand({"main.py": original}, {"main.py": HEAD + ASKED})
    report = scratch.report("--against", "HEAD")
    assert (report["exit"], report["calls"][0]["verdict"]) == (2, "not sampled")


def test_nothing_to_migrate_points_to_against(scratch):
    scratch.write({"main.py": HEAD + ASKED})
    result = scratch.verify()
    assert result.exit_code == 2
    assert "--against REV" in result.stdout
    assert "Built a sample" not in result.stdout


def test_a_lost_setting_points_to_drop(scratch):
    original = ASK.replace('"Hi"}])', '"Hi", "name": "Ann"}], seed=7)')
    scratch.migrate_by_hand({"main.py": HEAD + original}, {"main.py": HEAD + ASKED})
    assert "pass `--drop seed,name`" in scratch.verify("--against", "HEAD").stdout
    assert scratch.verify("--against", "HEAD", "--drop", "seed,name").exit_code == 0


def test_a_revision_that_git_does_not_know(scratch):
    assert "needs a git work tree" in scratch.verify("--against", "HEAD").stderr
    scratch.migrate_by_hand({"main.py": ""}, {})
    result = scratch.verify("--against", "v9")
    assert (result.exit_code, "git knows no commit `v9`" in result.stderr) == (2, True)


def test_a_call_whose_result_was_not_compared_is_no_pass(scratch):
    scratch.migrate_by_hand({"main.py": f"{HEAD}unknown({ASK})"}, {"main.py": f"{HEAD}unknown({ASKED})"})
    result = scratch.verify("--against", "HEAD", "--scenario", "text")
    assert result.exit_code == 2
    assert "no result was compared, 1 compared by the request only" in result.stdout


def test_what_fix_writes_draws_no_false_alarm_and_an_untried_floor_is_named(scratch):
    program = """
        from openai import AsyncOpenAI, NotFoundError
        async def ask(messages, model=None, stream=False):
            reply = await AsyncOpenAI().chat.completions.create(model=model, messages=messages, stream=stream)
            return reply
        async def main(settings):
            try:
                reply = await ask([{"role": "user", "content": "Hi"}], settings.model)
            except NotFoundError:
                return
            async for chunk in await ask([{"role": "user", "content": reply.choices[0].message.content}], "m", True):
                print(chunk.choices[0].delta.content or "")
        """
    scratch.write({"main.py": program, "requirements.txt": "openai>=1.0\n"})
    report = scratch.report("--no-cache")
    assert (report["exit"], report["differences"]) == (0, [])
    assert "The project allows 1.66" in report["summary"]["notes"][0]
