"""Odd and oversized files: no traceback, nothing lost, and a message that names the cause."""

import contextlib

import pytest
from click.testing import CliRunner

from migrator.cli import main
from tests.trees import plant

HEAD = "from openai import OpenAI\nclient = OpenAI()\n"


def asking(content):
    call = f'client.chat.completions.create(model="m", messages=[{{"role": "user", "content": {content}}}])'
    return f"{HEAD}print({call}.choices[0].message.content)\n"


MIGRATES = {
    "a chain of 5,000 terms": asking(" + ".join(["name", '"text"'] * 2500)),
    "a chain of 5,000 names": "name = 'x'\n" + asking(" + ".join(["name"] * 5000)),
    "nesting as deep as Python allows": asking("str(" * 90 + "1" + ")" * 90),
    "2,000 branches": asking("'x'") + "if a: pass\n" + "elif a: pass\n" * 2000,
    "2,000 aliases in a row": "v0 = 'x'\n" + "".join(f"v{n + 1} = v{n}\n" for n in range(2000)) + asking("v2000"),
    "mutual recursion": "def a(x): return b([x])\ndef b(x): return a(x[0]) if x else x\n" + asking("str(a(1))"),
    "a list that holds itself": "loop = []\nloop.append(loop)\n" + asking("str(loop[0][0])"),
    "a form feed and a spaced handler": "\f" + asking("'x'") + "try: pass\nexcept Exception : pass\n",
    "form feeds in indentation": "if a:\n\f    b\n\f    if c:\n \f        d\n    e\n" + asking("'x'"),
    "3,500 adjacent literals": asking("\n'a' # (\n" * 3500),
    "Python 3.14": "try: t'{a}' t'b'\nexcept A, B: pass\n" + asking("'x'"),
    "old Mac line ends": asking("'x'").replace("\n", "\r"),
    "no final line end": asking("'x'").rstrip(),
}
REFUSED = {
    "Python 2": (asking("'x'") + "print 'done'\n", "cannot be parsed"),
    "binary junk": (asking("'x'").encode() + bytes(range(256)), "not valid utf-8"),
    "a NUL": (asking("'x'") + "\0", "NUL"),
    "nesting beyond Python's own limit": (asking("[" * 100_000 + "]" * 100_000), "nested"),
    "a generated file": (asking("'x'") + "DATA = [\n" + "    123456789,\n" * 1_400_000 + "]\n", "larger than"),
    "an endless expression": (asking("+".join(["a"] * 200_000)), "too long"),
}


def fix(folder):
    with contextlib.chdir(folder):
        return CliRunner().invoke(main, ["fix", "--no-cache"], catch_exceptions=False)


@pytest.mark.parametrize("name", MIGRATES)
def test_an_odd_file_migrates(name, tmp_path):
    plant(tmp_path, {"main.py": MIGRATES[name]})

    result = fix(tmp_path)

    assert result.exit_code == 0, result.output[-500:]
    after = (tmp_path / "main.py").read_bytes().decode()
    restored = after.replace(".responses.", ".chat.completions.").replace("input=", "messages=")
    restored = restored.replace(", store=False", "").replace(".output_text", ".choices[0].message.content")
    assert after != MIGRATES[name] == restored


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_read_is_named_and_the_others_go_on(name, tmp_path):
    content, cause = REFUSED[name]
    plant(tmp_path, {"bad.py": content, "good.py": asking("'x'")})
    before = (tmp_path / "bad.py").read_bytes()

    result = fix(tmp_path)

    assert result.exit_code == 2
    assert "bad.py" in result.stderr
    assert cause in result.stderr
    assert (tmp_path / "bad.py").read_bytes() == before
    assert "responses.create" in (tmp_path / "good.py").read_text()


def test_a_huge_file_that_never_mentions_the_api_is_no_obstacle(tmp_path):
    plant(tmp_path, {"data.py": "x = 1\n" * 3_500_000, "main.py": asking("'x'")})

    assert fix(tmp_path).exit_code == 0


def test_a_fault_in_a_function_that_a_trace_reaches_late_holds_the_call(tmp_path, monkeypatch):
    reader = f"def show(reply):\n    print reply.choices[0].message.content, {'1 + ' * 50}1\n"
    call = 'client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])'
    plant(tmp_path, {"main.py": f"from reader import show\n{HEAD}show({call})\n", "reader.py": reader})
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["fix"])
    assert result.exit_code == 1
    assert call in (tmp_path / "main.py").read_text()
