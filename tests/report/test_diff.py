import subprocess
import sys

from migrator.model.results import Change
from migrator.report.diff import print_diff
from tests.trees import plant, snapshot


def test_git_applies_the_patch_byte_for_byte(tmp_path, monkeypatch, capsysbinary):
    monkeypatch.chdir(tmp_path)
    before = {
        "crlf.py": b"a\r\nold\r\n",
        "a b.py": b"\xe9\x0c\nold",
        'q"\t.py': b"old\rb\r",
        "bom.py": b"\xef\xbb\xbfold\n",
    }
    after = {name: data.replace(b"old", b"new") for name, data in before.items()} | {"pkg/made.py": b"made\n"}
    plant(tmp_path, before)
    print_diff(Change(tmp_path / name, before.get(name), data) for name, data in after.items())
    subprocess.run(["git", "apply"], input=capsysbinary.readouterr().out, check=True)
    assert snapshot(tmp_path) == after


def test_a_terminal_gets_no_escape_sequence_from_the_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_diff([Change(tmp_path / "a.py", b"", b"\x1b]0;title\x07\n")])
    assert "+\\x1b]0;title\\x07" in capsys.readouterr().out
