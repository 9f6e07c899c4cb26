"""Projects are given adapters and then run, the way that their layout is meant to be run."""

import subprocess
import sys
from pathlib import Path

import pytest

from migrator.calls.sdk import SDK
from migrator.edit.render import with_text
from migrator.engine.adapters.install import Installer
from migrator.model.settings import Settings
from migrator.project.files import Project
from migrator.project.workspace import Workspace
from migrator.spec.adapters import SDK_FLOORS, generated_spans
from migrator.syntax.module import Module
from migrator.syntax.source import load_source
from migrator.trace.tracer import Tracer
from tests.trees import notebook, plant, snapshot

# USE(name) stands for an adapter that the rewritten code calls.
USE = 'def ask():\n    return USE(get_refusal).__name__.rstrip("_")\n'
MAIN = 'if __name__ == "__main__":\n    print(ask())\n'
EVERYTHING = "".join(f"USE({name})\n" for name in SDK_FLOORS)


def install(root, files):
    """Plants the files, and installs what those with a USE call for. Returns every file's text."""
    plant(root, {".git/HEAD": "", **files})
    project = Project.find([root], Settings())
    installer = Installer(Tracer(Workspace(project), SDK, []))
    for path in project.files:
        marked = load_source(path, project.read(path))
        wanted = {name for name in SDK_FLOORS if f"USE({name})" in marked.text}
        original = marked.text
        for name in wanted:
            original = original.replace(f"USE({name})", "None")
        source, text = load_source(path, marked.encode(original)), marked.text
        module = Module(source)
        for name, local in installer.names_for(module, wanted).items():
            text = text.replace(f"USE({name})", local)
        path.write_bytes(source.encode(installer.add_to(module, with_text(module, text), wanted).source.text))
    for change in installer.modules():
        assert change.before == (change.path.read_bytes() if change.path.exists() else None)
        change.path.write_bytes(change.after)
    return {name: data.decode() for name, data in snapshot(root).items() if not name.startswith(".")}


def run(root, command):
    """Runs Python without site-packages, so without the SDK. `folder: arguments` names the working folder."""
    folder, _, arguments = command.rpartition(": ")
    done = subprocess.run(
        [sys.executable, "-SB", *arguments.split()], cwd=root / folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def execute(text):
    scope = {"__name__": "__main__"}
    exec(compile(text, "script", "exec", dont_inherit=True), scope)
    return scope


def show(module):
    return f"from {module} import ask\nprint(ask())\n"


# The files, the modules that they gain, and the commands that must work.
LAYOUTS = {
    "lone script": ({"main.py": USE + MAIN}, [], ["main.py"]),
    "one line": ({"main.py": "import os; print(USE(get_refusal).__name__)\n"}, [], ["main.py"]),
    "scripts": ({"a.py": USE + MAIN, "b.py": USE, "c.py": show("b")}, ["responses_adapters.py"], ["a.py", "c.py"]),
    "scripts in a folder": (
        {"my-tools/a.py": USE + MAIN, "my-tools/b.py": USE + MAIN},
        ["my-tools/responses_adapters_my_tools.py"],
        ["my-tools/a.py", "my-tools: b.py"],
    ),
    "package": (
        {"p/__init__.py": "", "p/a.py": USE, "p/q/__init__.py": USE, "p/q/b.py": "from .. import a\n" + USE + MAIN},
        ["p/responses_adapters.py"],
        ["-m p.q.b"],
    ),
    "src layout": (
        {"src/p/__init__.py": "", "src/p/c.py": "", "src/p/q/a.py": "from p import c\n" + USE + MAIN},
        ["src/p/responses_adapters.py"],
        ["src: -m p.q.a"],
    ),
    "a test and a script of a package that has calls": (
        {
            "p/__init__.py": "completions = 1\n" + USE,
            "tests/test_a.py": "import p\ndef test(): ...\n" + USE + MAIN,
            "main.py": "import p\n" + USE + MAIN,
        },
        ["p/responses_adapters.py"],
        ["main.py", "-m tests.test_a"],
    ),
    "an example of a published package": (
        {"p/__init__.py": "completions = 1\n", "setup.py": "", "examples/a.py": "import p\n" + USE + MAIN},
        [],
        ["-m examples.a"],
    ),
    "namespace above a package": (
        {"n/p/__init__.py": "", "n/p/c.py": "", "n/p/a.py": "import n.p.c\n" + USE + MAIN},
        ["n/p/responses_adapters.py"],
        ["-m n.p.a"],
    ),
    "namespace folder": ({"lib/a.py": USE, "main.py": show("lib.a")}, ["lib/responses_adapters.py"], ["main.py"]),
    "package file that is also a script": (
        {"p/__init__.py": "", "p/a.py": USE + MAIN, "main.py": show("p.a")},
        [],
        ["p/a.py", "-m p.a", "main.py"],
    ),
    "package run from inside": ({"p/__init__.py": "", "p/a.py": USE, "p/main.py": show("a")}, [], ["p/main.py"]),
    "stray __init__ above": (
        {"app/__init__.py": "", "app/p/__init__.py": "", "app/p/a.py": USE, "app/main.py": show("p.a")},
        ["app/p/responses_adapters.py"],
        ["app/main.py"],
    ),
    "stray __init__ above, imported from elsewhere": (
        {"app/__init__.py": "", "app/p/__init__.py": USE, "app/q/b.py": show("p"), "app/main.py": "import q.b\n"},
        ["app/p/responses_adapters.py"],
        ["app/main.py"],
    ),
    "stray __init__ at the root": (
        {"__init__.py": "", "a.py": USE, "main.py": show("a")},
        ["responses_adapters.py"],
        ["main.py"],
    ),
    "sys.path": (
        {"util.py": "", "tests/test_a.py": "import sys\nsys.path.insert(0, '.')\nimport util\n" + USE + MAIN},
        ["responses_adapters.py"],
        ["tests/test_a.py"],
    ),
    "scripts named like tests": (
        {"try/test_a.py": USE + MAIN, "try/test_b.py": USE + MAIN},
        ["try/responses_adapters_try.py"],
        ["try/test_a.py"],
    ),
    "tests outside a package": (
        {"t/test_a.py": f"def test(): ...\n{USE}{MAIN}", "t/test_b.py": ""},
        [],
        ["t/test_a.py", "-m t.test_a"],
    ),
    "streamlit page": (
        {
            "Home.py": "import runpy\nrunpy.run_path('pages/1_a.py', run_name='__main__')\n",
            "pages/1_a.py": f"if False:\n    import streamlit\n{USE}{MAIN}",
        },
        ["responses_adapters.py"],
        ["Home.py"],
    ),
    "served by its dotted name": ({"api/a.py": "app = 1\n" + USE + MAIN, "api/b.py": ""}, [], ["-m api.a", "api/a.py"]),
    "loaded by name": (
        {"cogs/a.py": USE, "cogs/b.py": "", "main.py": "print(__import__('cogs.a').a.ask())"},
        [],
        ["main.py"],
    ),
    "modules listed in the build": ({"a.py": USE + MAIN, "setup.py": "py_modules = ['a']"}, [], ["a.py"]),
    "a distribution of one module": (
        {"my_a.py": USE + MAIN, "noxfile.py": "", "pyproject.toml": '[build-system]\n[project]\nname = "my-a"\n'},
        [],
        ["my_a.py"],
    ),
    "an image of single files": ({"a.py": USE + MAIN, "b.py": "", "Dockerfile": "COPY a.py b.py ./\n"}, [], ["a.py"]),
    "name taken": (
        {"a.py": USE + MAIN, "responses_adapters.py": "mine = 1\n"},
        ["responses_adapters_2.py"],
        ["a.py"],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout):
    files, modules, commands = LAYOUTS[layout]
    after = install(tmp_path, files)
    assert sorted(after.keys() - files.keys()) == modules
    assert all(after[name] == text for name, text in files.items() if "USE" not in text)
    for command in commands:
        assert run(tmp_path, command) == "get_refusal"


def test_a_module_holds_only_what_is_needed_and_grows(tmp_path):
    first = install(tmp_path / "a", {"a.py": "USE(get_refusal)\n", "b.py": ""})
    assert first["responses_adapters.py"].count("def ") == first["responses_adapters.py"].count("def get_refusal") > 0
    grown = install(tmp_path / "a", {"a.py": first["a.py"] + "USE(to_input)\nUSE(get_refusal)\n"})
    assert grown["a.py"].startswith("from responses_adapters import get_refusal, to_input\n")
    at_once = install(tmp_path / "b", {"a.py": "USE(get_refusal)\nUSE(to_input)\n", "b.py": ""})
    assert grown["responses_adapters.py"] == at_once["responses_adapters.py"]


def test_edits_to_the_module_stay(tmp_path):
    module = install(tmp_path, {"a.py": "USE(get_refusal)\n", "b.py": ""})["responses_adapters.py"]
    edited = module.replace("or None", 'or "mine"') + "\n\nAny = 'mine'\n"
    after = install(tmp_path, {"responses_adapters.py": edited, "b.py": EVERYTHING})["responses_adapters.py"]
    lines = iter(after.splitlines())
    assert all(line in lines for line in edited.splitlines() if "import" not in line)
    assert after.count("def get_refusal") == module.count("def get_refusal")
    scope = execute(after)
    assert scope["Any"] == "mine"
    assert scope.keys() >= SDK_FLOORS.keys()


@pytest.mark.parametrize("company", [{}, {"b.py": ""}])
def test_the_users_names_are_left_alone(tmp_path, monkeypatch, company):
    mine = "dict = to_input = _convert_part = Any = openai = Mapping = 'mine'\n"
    script = mine + "def f(to_input_):\n    return USE(to_input)([{'role': 'user', 'content': [{'type': 'text'}]}])\n"
    monkeypatch.syspath_prepend(tmp_path)
    scope = execute(install(tmp_path, {"a.py": script, **company})["a.py"])
    sys.modules.pop("responses_adapters", None)
    assert scope["f"](None) == [{"role": "user", "content": [{"type": "input_text", "text": ""}]}]
    assert {scope[name] for name in mine.split(" = ")[:-1]} == {"mine"}


def test_inline_adapters_are_reused_and_extended(tmp_path):
    first = install(tmp_path, {"a.py": "import openai\n\nchecked = 1\nUSE(checked)\n"})["a.py"]
    assert install(tmp_path, {"a.py": first + "USE(checked)\n"})["a.py"] == first + "checked_\n"
    grown = install(tmp_path, {"a.py": first + EVERYTHING, "newcomer.py": ""})["a.py"]
    assert len(generated_spans(grown)) == grown.count("class _Relay") == grown.count("import openai\n") == 1
    assert execute(grown)["checked"] == 1


def test_inline_code_follows_the_files_habits(tmp_path):
    text = install(tmp_path, {"a.py": f"def f():\n\treturn 'x'\n{EVERYTHING}".replace("\n", "\r\n")})["a.py"]
    assert text.count("\n") == text.count("\r\n")
    assert "\n " not in text
    assert "message.get('role')" in text
    assert execute(text)["to_format"](None) == {"type": "text"}


@pytest.mark.parametrize("company", [{}, {"b.py": ""}])
def test_an_optional_sdk_stays_optional(tmp_path, company):
    script = (
        "try:\n    import openai\nexcept ImportError:\n    print('without')\n\n\ndef f():\n    return USE(checked)\n"
    )
    text = install(tmp_path, {"a.py": script, **company})["a.py"]
    assert run(tmp_path, "a.py") == "without"
    assert "    from responses_adapters import checked\n" in text if company else execute(text)["f"]()


def test_a_notebook(tmp_path):
    path = tmp_path / "a.ipynb"
    install(
        tmp_path, {"a.ipynb": notebook("%pip install openai", "import openai", "x = USE(to_input)([])"), "b.py": ""}
    )
    source = load_source(path, path.read_bytes())
    assert source.lines(2) == ["%pip install openai"]
    assert execute("\n".join(source.lines(3) + source.lines(4)))["x"] == []


@pytest.mark.parametrize("name", SDK_FLOORS)
def test_each_adapter_brings_all_that_it_uses(tmp_path, name):
    module = install(tmp_path, {"a.py": f"USE({name})\n", "b.py": ""})["responses_adapters.py"]
    assert callable(execute(module)[name])


def test_copies_pass_ruff(tmp_path):
    for name in SDK_FLOORS:
        install(tmp_path / name, {"a.py": f"print(USE({name}))\n", "b.py": ""})
        install(tmp_path / name / "lone", {"a.py": f"import openai\n\nprint(USE({name}), openai)\n"})
    for command in (["check", "--extend-select=E4,E7,F,I"], ["format", "--diff"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", "--target-version=py39"]
        modules = [str(path) for path in Path(tmp_path).rglob("*.py") if path.parent.name == "lone" or path.stem != "a"]
        done = subprocess.run(
            [*ruff, *(path for path in modules if "format" not in command or "lone" not in path)],
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout
