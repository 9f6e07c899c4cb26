"""The command form. Importing the SDK takes a second a run, so these programs post through its HTTP library."""

import json
import os
import sys

import pytest

from migrator.verify.runs.gaps import gaps_between
from migrator.verify.runs.guard import Guard
from migrator.verify.runs.stage import Run
from migrator.verify.server import Request, Server

CLIENT = """
    import os, httpx2

    def post(route, body):
        base_url = os.environ.get("PROVIDER") or os.environ["OPENAI_BASE_URL"]
        return httpx2.post(f"{base_url}/{route}", json=body, verify=False).json()
"""
ORIGINAL = """
    from types import SimpleNamespace as Of
    from .client import post

    chat = Of(completions=Of(create=lambda **body: post("chat/completions", body)))
    def ask(text):
        reply = chat.completions.create(model="m", messages=[{"role": "user", "content": text}])
        return reply["choices"][0]["message"]["content"]
    def never():
        chat.completions.create(model="m", messages=[])
"""
MIGRATED = """
    from types import SimpleNamespace as Of
    from .client import post

    responses = Of(create=lambda **body: post("responses", body))
    def ask(text):
        return responses.create(model="m", input=text, store=False)["output"][-1]["content"][0]["text"]
    def never():
        responses.create(model="m", input=[], store=False)
"""
# As setuptools installs a project in editable mode.
FINDER = """
import importlib.machinery, sys
class Finder:
    def find_spec(self, name, path=None, target=None):
        return importlib.machinery.PathFinder.find_spec(name, [{source!r}]) if name == "shop" else None
sys.meta_path.append(Finder())
"""


def package(scratch, main, folder=""):
    files = {"__init__.py": "", "client.py": CLIENT, "llm.py": ORIGINAL}
    original = {f"{folder}shop/{name}": text for name, text in files.items()}
    scratch.migrate_by_hand({**original, "main.py": main}, {f"{folder}shop/llm.py": MIGRATED})


def run(scratch, *options):
    return scratch.report("--against", "HEAD", "--scenario", "text", *options, "--", sys.executable, "main.py")


def test_each_side_imports_its_own_copy_of_an_editable_install(scratch, tmp_path, monkeypatch):
    package(scratch, "from shop.llm import ask\nopen('log', 'x').write(ask(input()))", "src/")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(FINDER.format(source=str(scratch.root / "src")))
    (tmp_path / "typed").write_text("Hi\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    report = run(scratch, "--input", tmp_path / "typed")
    assert [(call["source"]["line"], call["verdict"]) for call in report["calls"]] == [(7, "same"), (10, "not reached")]
    assert report["exit"] == 0
    assert not (scratch.root / "log").exists()


def test_a_named_provider_is_not_reached_and_no_secret_is_recorded(scratch, tmp_path, monkeypatch):
    main = "import os\nfrom shop.llm import ask\nask(os.environ['OPENAI_API_KEY'] + ' ' + os.environ['SHOP_TOKEN'])"
    package(scratch, main)
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-key")
    monkeypatch.setenv("SHOP_TOKEN", "a-long-secret-token")
    with Server() as provider:
        monkeypatch.setenv("PROVIDER", provider.base_url)
        assert run(scratch, "--record", tmp_path / "samples.jsonl")["exit"] == 0
    assert provider.requests == []
    record = json.loads((tmp_path / "samples.jsonl").read_text())
    assert (record["version"], record["request"]["messages"][0]["content"]) == (1, "[redacted] [redacted]")
    assert scratch.verify("--samples", tmp_path / "samples.jsonl").exit_code == 0


def test_what_changes_from_run_to_run_is_no_difference(scratch):
    package(scratch, "import uuid\nfrom shop.llm import ask\nprint(uuid.uuid4())\nprint(ask('Hi'))")
    report = run(scratch)
    assert report["exit"] == 0
    assert any("changes from run to run" in note for note in report["summary"]["notes"])


@pytest.mark.parametrize(
    ("main", "options", "obstacle"),
    [
        ("raise SystemExit('No settings file.')", [], "made no request"),
        ("import time; time.sleep(60)", ["--timeout", "0.2"], "did not end"),
    ],
)
def test_no_request_is_no_pass(scratch, main, options, obstacle):
    package(scratch, main)
    report = run(scratch, *options)
    assert report["exit"] == 2
    assert obstacle in report["summary"]["obstacle"]


def test_a_command_that_does_not_exist(scratch):
    package(scratch, "")
    result = scratch.verify("--against", "HEAD", "--", "./missing")
    assert (result.exit_code, "Cannot run `./missing`" in result.stderr) == (2, True)


def test_the_guard_judges_hosts_and_writes(tmp_path):
    """The events are only described to it: no socket or file is opened."""
    root = tmp_path / "project"
    guard = Guard(
        str(root), str(tmp_path / "stage" / "original" / "project"), [str(root / ".venv")], 1, str(tmp_path / "log")
    )
    guard.audit("socket.connect", (None, ("127.0.0.1", 1)))
    guard.audit("open", (str(root / "data"), "r", 0))
    guard.audit("open", (str(root / ".venv" / "cache"), "w", 1))
    for name in ("provider.invalid", "127.provider.invalid"):
        with pytest.raises(ConnectionRefusedError):
            guard.audit("socket.getaddrinfo", (name, 443))
    with pytest.raises(PermissionError):
        guard.audit("open", (str(root / "data"), "w", 1))


@pytest.mark.parametrize(
    "change",
    [
        "sqlite3.connect(real / 'shop.db').execute('create table orders (id)')",
        "sqlite3.connect((real / 'shop.db').as_uri() + '?mode=rwc', uri=True).execute('create table orders (id)')",
        "os.fchdir(os.open(real, os.O_RDONLY)); open('shop.db', 'w')",
        "os.symlink('main.py', real / 'shop.db')",
    ],
)
def test_a_write_to_the_real_project_is_stopped_and_reported_though_the_command_hides_it(scratch, change):
    main = (
        f"import os, pathlib, sqlite3\nreal = pathlib.Path({str(scratch.root)!r})\ntry: {change}\nexcept OSError: pass"
    )
    package(scratch, f"{main}\nfrom shop.llm import ask\nask('Hi')")
    report = run(scratch)
    assert report["exit"] == 2
    assert "kept from writing in the real project (`shop.db`)" in report["summary"]["obstacle"]
    assert not os.path.lexists(scratch.root / "shop.db")


def test_entering_the_real_project_enters_the_copy(scratch):
    main = f"""
        import os, sqlite3, subprocess, sys
        from shop.llm import ask
        os.makedirs({str(scratch.root / "shop")!r}, exist_ok=True)
        os.chdir({str(scratch.root)!r})
        sqlite3.connect("shop.db").execute("create table orders (id)")
        subprocess.run([sys.executable, "-I", "-c", "open('log', 'x')"], check=True)
        sqlite3.connect({(scratch.root / "main.py").as_uri() + "?mode=ro"!r}, uri=True)
        print(ask("Hi"))
    """
    package(scratch, main)
    assert run(scratch)["exit"] == 0
    assert not [name for name in ("shop.db", "log") if (scratch.root / name).exists()]


def test_a_change_that_python_cannot_see_ends_the_verification(scratch):
    append = f"open({str(scratch.root / 'log')!r}, 'a').write('run')"
    main = f"import subprocess, sys\nsubprocess.run([sys.executable, '-I', '-c', {append!r}])"
    package(scratch, f"{main}\nfrom shop.llm import ask\nask('Hi')")
    result = scratch.verify("--against", "HEAD", "--", sys.executable, "main.py")
    assert result.exit_code == 2
    assert "The real project changed while the command ran: `log`." in result.output
    assert "no difference" not in result.output
    assert (scratch.root / "log").read_text() == "run"


def traceback(line, error):
    return f'Traceback (most recent call last):\n  File "main.py", line {line}, in <module>\n    ask()\n{error}\n'


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("3 passed in 0.52s\n", "3 passed in 0.61s\n", True),
        ("chatcmpl-sample1\n", "resp_sample1\n", True),
        (traceback(3, "KeyError: 'a'"), traceback(9, "KeyError: 'a'"), True),
        (traceback(3, "KeyError: 'a'"), traceback(3, "AttributeError: choices"), False),
        (traceback(3, "openai.LengthFinishReasonError: long"), traceback(4, "RuntimeError: incomplete"), True),
        (traceback(3, "openai.APIError: broken"), "", False),
        ("FAILED a.py::b - openai.APIError: Error code: 500\n", "FAILED a.py::b - RuntimeError: failed\n", True),
        ("Sorry: Error code: 404 - The model `m` does not exist\n", "Sorry: The model 'm' does not exist.\n", True),
        ("Sorry: Error code: 404 - The model `m` does not exist\n", "Again: The model 'm' does not exist.\n", False),
        ("total: 0.5\n", "total: 0.6\n", False),
    ],
)
def test_output_is_compared_without_what_is_no_behaviour(old, new, is_same):
    assert (gaps_between(Run([], [], "", old, 1), Run([], [], "", new, 1), ()) == []) == is_same


def test_a_run_that_dies_of_a_none_counts_up_to_there():
    old = Run([], [], "one\n", traceback(3, "TypeError: 'NoneType' object is not iterable"), 1)
    assert gaps_between(old, Run([], [], "one\ntwo\n", "", 0), ()) == []
    assert [gap.difference.new for gap in gaps_between(old, Run([], [], "two\n", "", 0), ())] == ["two"]


@pytest.mark.parametrize(("shown", "exit_code"), [("reply", 0), ("'nothing' if reply is None else reply", 1)])
def test_none_may_become_an_empty_text_unless_the_code_can_tell(scratch, shown, exit_code):
    package(scratch, f"from shop.llm import ask\nreply = ask('Hi')\nprint({shown})")
    scratch.write({"shop/llm.py": MIGRATED.replace('["text"]', '.get("text", "")')})
    assert run(scratch, "--scenario", "refusal")["exit"] == exit_code


def test_requests_pair_in_any_order_and_a_missing_one_is_reported():
    old = [Request("chat", {"model": "m", "messages": [{"role": "user", "content": text}]}) for text in "abc"]
    new = [Request("responses", {"model": "m", "input": text, "store": False}) for text in "ca"]
    (gap,) = gaps_between(Run(old, [], "", "", 0), Run(new, [], "", "", 0), ())
    assert (gap.old_request, gap.difference.new) == (old[1], "not sent")


def test_an_installed_sdk_without_responses_is_named(scratch):
    call = 'OpenAI().chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])'
    scratch.write({"main.py": f"from openai import OpenAI\ndelattr(OpenAI, 'responses')\n{call}\n"})
    report = scratch.report("--scenario", "text", "--", sys.executable, "main.py")
    assert report["exit"] == 1
    assert any("has no Responses API" in note for note in report["summary"]["notes"])
