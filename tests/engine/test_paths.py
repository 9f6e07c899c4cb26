"""Analysis sees the whole project, and edits stay within the paths given."""

from tests.harness import check, migrate
from tests.trees import plant, snapshot

HEAD = "from openai import OpenAI\n\nclient = OpenAI()\n"
CALL = 'client.chat.completions.create(model="gpt-5.5", messages={})'
ROOT = {"pyproject.toml": ""}


def test_a_flow_that_leaves_the_paths_is_held_and_names_them(tmp_path):
    llm = f"{HEAD}def ask():\n    return {CALL.format('[]')}\n"
    plant(tmp_path, {**ROOT, "llm.py": llm, "app.py": "from llm import ask\nprint(ask().choices[0].message.content)\n"})
    before = snapshot(tmp_path)

    (finding,) = check(tmp_path, "llm.py")
    migrate(tmp_path, "fix", "--no-cache", "llm.py")

    assert finding["blocker"]["way_forward"] == "Add app.py."
    assert snapshot(tmp_path) == before


def test_the_code_written_does_not_depend_on_the_paths(tmp_path):
    """With only one of two calls staged, an adapter would work, but the whole project gets none."""
    user = f"{HEAD}from prompts import ASK\n{CALL.format('ASK')}\n"
    prompts = 'ASK = [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]\n'
    plant(tmp_path, {**ROOT, "a.py": user, "b.py": user, "prompts.py": prompts})

    (finding,) = check(tmp_path, "a.py", "prompts.py")

    assert finding["blocker"]["way_forward"] == "Add b.py."


def test_a_flow_within_the_paths_moves_alone(tmp_path):
    script = f"{HEAD}{CALL.format('[]')}\n"
    plant(tmp_path, {**ROOT, "a.py": script, "b.py": script})

    migrate(tmp_path, "fix", "--no-cache", "a.py")

    assert "responses.create" in (tmp_path / "a.py").read_text()
    assert (tmp_path / "b.py").read_text() == script


def test_a_rule_that_is_switched_off_holds_its_flow(tmp_path):
    plant(tmp_path, {"a.py": f"{HEAD}print({CALL.format('[]')}.usage.prompt_tokens)\n"})

    (finding,) = check(tmp_path, "--ignore", "usage")

    assert (finding["outcome"], finding["blocker"]["code"]) == ("held", "RM305")
