import sys

import pytest

from migrator.cli import progress


@pytest.mark.parametrize(
    ("at_terminal", "quiet_seconds", "drawn"), [(True, 0, True), (True, 1e6, False), (False, 0, False)]
)
def test_the_bar_shows_only_on_a_long_run_at_a_terminal(monkeypatch, capsys, at_terminal, quiet_seconds, drawn):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: at_terminal)
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
    with progress.progress_bar() as update:
        update("Parsing", 1, 2)
    bar = "Parsing [############------------] 1/2"
    assert capsys.readouterr().err == (f"\r{bar}\r\r{' ' * len(bar)}\r" if drawn else "")
