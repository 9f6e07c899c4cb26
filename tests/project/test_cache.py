import json
import os
import shutil
from pathlib import Path

import pytest

from migrator.project.cache import FOLDER_NAME, Cache, digest, version_of
from tests.harness import migrate
from tests.trees import plant

SAMPLE = Path(__file__).parents[2] / "fixtures" / "sample"


def report(folder, *options):
    return json.loads(migrate(folder, "check", "--output-format", "json", *options).stdout)


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "sample", ignore=shutil.ignore_patterns(FOLDER_NAME))


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"Call", b"Name")]
)
def test_a_damaged_entry_is_a_miss(project, damage):
    expected = report(project)
    entries = [path for path in (project / FOLDER_NAME).iterdir() if not path.name.startswith(".")]
    assert entries
    for entry in entries:
        entry.write_bytes(damage(entry.read_bytes()))

    assert report(project) == expected


def test_it_keeps_out_of_git_and_can_be_turned_off(project):
    report(project, "--no-cache")
    assert not (project / FOLDER_NAME).exists()

    report(project)
    assert (project / FOLDER_NAME / ".gitignore").read_text() == "*\n"


def test_a_cache_that_cannot_be_written_changes_nothing(project):
    expected = report(project, "--no-cache")
    (project / FOLDER_NAME).write_text("a file is in the way")

    assert report(project) == expected


def test_nothing_is_written_through_a_link(tmp_path):
    elsewhere = plant(tmp_path / "elsewhere", {"mine": "old"})
    (tmp_path / FOLDER_NAME).symlink_to(elsewhere)

    Cache(tmp_path).save(b"x = 1", b"facts")

    assert [path.name for path in elsewhere.iterdir()] == ["mine"]


def test_an_edit_to_the_code_makes_another_version(tmp_path):
    before = version_of(plant(tmp_path, {"rules/one.py": "x = 1"}))

    assert version_of(tmp_path) == before != version_of(plant(tmp_path, {"rules/one.py": "x = 2"}))


def test_a_damaged_ignore_file_is_written_again(tmp_path):
    plant(tmp_path, {f"{FOLDER_NAME}/.gitignore": ""})

    Cache(tmp_path).save(b"key", b"data")

    assert (tmp_path / FOLDER_NAME / ".gitignore").read_text() == "*\n"


@pytest.mark.parametrize("make", [os.mkdir, *([os.mkfifo] if hasattr(os, "mkfifo") else [])])
def test_an_entry_that_is_no_file_is_a_miss_and_leaves_no_draft(tmp_path, make):
    cache, name = Cache(tmp_path), digest(b"key").hex()
    (tmp_path / FOLDER_NAME).mkdir()
    make(tmp_path / FOLDER_NAME / name)

    assert cache.load(b"key") is None
    cache.save(b"key", b"data")
    assert set(os.listdir(tmp_path / FOLDER_NAME)) == {".gitignore", ".stamp", name}
