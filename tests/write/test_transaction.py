import errno
import itertools
import json
import os
import shutil
import stat
import subprocess
import tempfile

import pytest

from migrator.model.results import Change
from migrator.project.walk import JOURNAL
from migrator.syntax.source import SourceError
from migrator.write import files, write_changes
from migrator.write.recovery import recover
from tests.harness import migrate
from tests.trees import make_read_only, plant, snapshot

BEFORE = {"a.py": b"old a", "pkg/b.py": b"old b", "linked.py": b"old and long", "twin.py": b"old and long"}
AFTER = {"a.py": b"new a", "pkg/b.py": b"new b", "linked.py": b"new", "twin.py": b"new", "pkg/made.py": b"made"}
SYSTEM_CALLS = ("mkdir", "fsync", "replace", "unlink", "rmdir")


def prepare(root):
    plant(root, {name: data for name, data in BEFORE.items() if name != "twin.py"})
    os.link(root / "linked.py", root / "twin.py")
    return [Change(root / name, BEFORE.get(name), after) for name, after in AFTER.items()]


def strike_at(patch, number, strike, calls=SYSTEM_CALLS):
    """Strikes before the system call with this number. The list that it returns says whether it came to that."""
    counter, struck = itertools.count(), []

    def guarded(call):
        def wrapper(*arguments, **options):
            if next(counter) == number:
                struck.append(True)
                strike()
            return call(*arguments, **options)

        return wrapper

    for name in calls:
        patch.setattr(os, name, guarded(getattr(os, name)))
    return struck


def write_and_die(changes, root, number, calls=SYSTEM_CALLS):
    """Whether a child that writes was killed before it finished."""
    if (child := os.fork()) == 0:
        try:
            strike_at(pytest.MonkeyPatch(), number, lambda: os._exit(9), calls)
            write_changes(changes, root)
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


def sources(root):
    return {name: data for name, data in snapshot(root).items() if name.endswith(".py")}


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def test_modes_and_links_survive(tmp_path):
    changes = prepare(tmp_path)
    (tmp_path / "a.py").chmod(0o750)
    os.utime(tmp_path / "a.py", (0, 0))
    (tmp_path / "pkg/b.py").rename(tmp_path / "real.py")
    os.symlink("../real.py", tmp_path / "pkg/b.py")

    assert write_changes(changes, tmp_path) == []
    assert snapshot(tmp_path) == AFTER | {"real.py": b"new b"}
    assert stat.S_IMODE((tmp_path / "a.py").stat().st_mode) == 0o750
    assert (tmp_path / "a.py").stat().st_mtime > 0
    assert (tmp_path / "pkg/b.py").is_symlink()
    assert (tmp_path / "linked.py").samefile(tmp_path / "twin.py")


@pytest.mark.parametrize(
    ("meddle", "cause"),
    [
        (lambda root: (root / "pkg/b.py").write_text("mine"), "changed while"),
        (lambda root: (root / "pkg/b.py").unlink(), "changed while"),
        (lambda root: (root / "pkg/made.py").write_text("mine"), "in the way"),
        (lambda root: (root / "pkg/made.py").symlink_to("elsewhere.py"), "in the way"),
    ],
)
def test_one_bad_file_stops_every_change(tmp_path, meddle, cause):
    changes = prepare(tmp_path)
    meddle(tmp_path)
    expected = snapshot(tmp_path)
    [failure] = write_changes(changes, tmp_path)
    assert cause in failure.message
    assert snapshot(tmp_path) == expected


def test_a_read_only_file_stops_every_change(tmp_path, monkeypatch):
    changes = prepare(tmp_path)
    make_read_only(tmp_path / "pkg/b.py", monkeypatch)
    assert "read-only" in write_changes(changes, tmp_path)[0].message
    assert snapshot(tmp_path) == BEFORE


def test_linked_files_cannot_take_different_changes(tmp_path):
    changes = [*prepare(tmp_path), Change(tmp_path / "twin.py", BEFORE["twin.py"], b"other")]
    assert "linked" in write_changes(changes, tmp_path)[0].message
    assert snapshot(tmp_path) == BEFORE


def test_an_edit_between_two_replacements_is_kept_and_the_rest_undone(tmp_path, monkeypatch):
    changes = prepare(tmp_path)
    strike_at(monkeypatch, 2, lambda: (tmp_path / "pkg/b.py").write_text("mine"), ["replace"])
    assert "changed while" in write_changes(changes, tmp_path)[0].message
    assert snapshot(tmp_path) == BEFORE | {"pkg/b.py": b"mine"}


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_fault_at_any_moment_leaves_all_or_nothing(tmp_path, error):
    def fail():
        raise error

    outcomes = set()
    for number in itertools.count():
        root = tmp_path / str(number)
        changes = prepare(root)
        with pytest.MonkeyPatch.context() as patch:
            struck = strike_at(patch, number, fail, ["mkdir", "fsync", "replace"])
            try:
                failed = bool(write_changes(changes, root))
            except KeyboardInterrupt:
                failed = True
        assert sources(root) in (
            [BEFORE, AFTER] if isinstance(error, KeyboardInterrupt) else [BEFORE if failed else AFTER]
        )
        if sources(root) == BEFORE:
            assert snapshot(root) == BEFORE
        outcomes.add(failed)
        if not struck:
            break
    assert outcomes == {True, False}


def test_a_kill_at_any_moment_is_repaired(tmp_path):
    half_applied = 0
    for number in itertools.count():
        root = tmp_path / str(number)
        if not write_and_die(prepare(root), root, number):
            break
        assert all(data in (BEFORE.get(name), AFTER[name]) for name, data in sources(root).items())
        half_applied += sources(root) not in (BEFORE, AFTER)
        if (root / JOURNAL).exists():
            assert "interrupted" in recover(root / JOURNAL)
        assert snapshot(root) in (BEFORE, AFTER)
    assert half_applied


@pytest.fixture
def half_written(tmp_path):
    """A project whose run was killed with only pkg/b.py still to replace."""
    root = tmp_path / "project"
    assert write_and_die(prepare(root), root, 3, ["replace"])
    assert sources(root) == AFTER | {"pkg/b.py": b"old b"}
    return root


def test_a_hard_linked_file_that_was_torn_is_restored(half_written):
    files.overwrite(half_written / "linked.py", b"new and long")
    recover(half_written / JOURNAL)
    assert snapshot(half_written) == BEFORE


def test_later_work_on_an_untouched_file_survives_the_repair(half_written):
    plant(half_written, {"pkg/b.py": "mine"})
    recover(half_written / JOURNAL)
    assert snapshot(half_written) == BEFORE | {"pkg/b.py": b"mine"}


def test_later_work_on_a_migrated_file_stops_the_repair(half_written):
    expected = snapshot(plant(half_written, {"a.py": "mine"}))
    with pytest.raises(SourceError, match=r"a\.py changed since"):
        recover(half_written / JOURNAL)
    assert snapshot(half_written) == expected


@pytest.mark.parametrize("path", ["../outside.py", "{parent}/outside.py", "door/outside.py", ".git/config"])
def test_a_journal_cannot_reach_beyond_the_project(half_written, path):
    parent = plant(half_written.parent, {"outside.py": "new a", "project/.git/config": "new a"})
    os.symlink("..", half_written / "door")
    index = half_written / JOURNAL / "index.json"
    document = json.loads(index.read_text())
    document["files"][0]["path"] = path.format(parent=parent)
    index.write_text(json.dumps(document))

    with pytest.raises(SourceError, match="not the project's"):
        recover(half_written / JOURNAL)
    assert (parent / "outside.py").read_text() == (half_written / ".git/config").read_text() == "new a"


@pytest.mark.parametrize("index", ["", "[]", '{"version": 2}', '{"version": 1, "files": [{}]}'])
def test_a_damaged_journal_changes_nothing(half_written, index):
    expected = snapshot(plant(half_written, {f"{JOURNAL}/index.json": index}))
    with pytest.raises(SourceError, match="damaged"):
        recover(half_written / JOURNAL)
    assert snapshot(half_written) == expected


def test_a_journal_that_is_a_link_is_not_followed(tmp_path):
    plant(tmp_path, {"elsewhere/applying": "mine", "project/a.py": ""})
    os.symlink("../elsewhere", tmp_path / "project" / JOURNAL)
    with pytest.raises(SourceError, match="damaged"):
        recover(tmp_path / "project" / JOURNAL)
    assert (tmp_path / "elsewhere/applying").exists()


def without_stamp(root):
    """As version 0.1 wrote it."""
    index = root / JOURNAL / "index.json"
    document = json.loads(index.read_text())
    del document["stamp"]
    index.write_text(json.dumps(document))


def unpacked(root, copy):
    """As tar does it: with the modes, and the times in whole seconds."""
    shutil.copytree(root, copy)
    for path in copy.rglob("*"):
        os.utime(path, (0, int(path.stat().st_mtime)))


def unzipped(root, copy):
    shutil.unpack_archive(shutil.make_archive(root, "zip", root), copy)


def cloned(root, copy):
    """By a user whose new folders are all private."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "--force", "."], ["commit", "-m", "Start"], ["clone", ".", copy]):
        subprocess.run([*git, *command], cwd=root, check=True, capture_output=True, umask=0o077)


@pytest.mark.parametrize("has_stamp", [True, False])
@pytest.mark.parametrize("bring", [unpacked, unzipped, cloned])
def test_a_journal_from_elsewhere_is_neither_followed_nor_deleted(half_written, tmp_path, bring, has_stamp):
    if not has_stamp:
        without_stamp(half_written)
    bring(half_written, tmp_path / "copy")
    expected = snapshot(tmp_path / "copy")
    for command in ("check", "fix"):
        assert "not written in this checkout" in migrate(tmp_path / "copy", command, exits=[2]).stderr
    assert snapshot(tmp_path / "copy") == expected


def test_a_folder_that_only_has_the_journal_s_name_is_kept(tmp_path):
    plant(tmp_path, {f"{JOURNAL}/notes.txt": "mine"})
    (tmp_path / JOURNAL).chmod(0o755)
    migrate(tmp_path, "fix", exits=[2])
    assert snapshot(tmp_path) == {f"{JOURNAL}/notes.txt": b"mine"}


def test_a_journal_is_still_followed_after_its_project_has_moved(half_written, tmp_path):
    recover(half_written.rename(tmp_path / "moved") / JOURNAL)
    assert snapshot(tmp_path / "moved") == BEFORE


def test_a_journal_with_no_stamp_is_followed_where_it_was_written_and_a_copy_kept(half_written, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    without_stamp(half_written)
    journal = snapshot(half_written / JOURNAL)
    message = recover(half_written / JOURNAL)
    [copy] = tmp_path.glob("migrate-journal-*")
    assert (snapshot(half_written), snapshot(copy)) == (BEFORE, journal)
    assert str(copy) in message
