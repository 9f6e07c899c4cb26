import os
import subprocess
from pathlib import Path

import pytest

from migrator.model.settings import Patterns, Settings
from migrator.project.files import Project
from migrator.syntax.source import SourceError
from tests.trees import plant


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


def touch(root, *names):
    plant(root, dict.fromkeys(names, ""))


def find(*paths, **settings):
    return Project.find([Path(path) for path in paths], Settings(**settings))


def names(paths):
    return sorted(os.path.relpath(path) for path in paths)


def test_the_work_tree_is_analysed_and_the_paths_are_selected(root):
    touch(root, ".git/HEAD", "app/pyproject.toml", "app/a.py", "app/B.IPYNB", "apple/c.py", "notes.md")
    project = find("app")
    assert project.root == root
    assert names(project.files) == ["app/B.IPYNB", "app/a.py", "apple/c.py"]
    assert names(project.selected) == ["app/B.IPYNB", "app/a.py"]
    assert project.covers(root / "app/new.py")
    assert not project.covers(root / "new.py")


def test_without_git_the_nearest_pyproject_is_the_root(root):
    touch(root, "pyproject.toml", "other.py", "app/pyproject.toml", "app/src/a.py", "app/b.py")
    assert names(find("app/src").files) == ["app/b.py", "app/src/a.py"]


def test_without_a_marker_the_paths_are_the_project_and_nearby_pins_count(root):
    touch(root, "requirements.txt", "src/a.py", "src/b.py")
    project = find("src/a.py")
    assert (names(project.files), names(project.manifests)) == (["src/a.py"], ["requirements.txt"])


def test_ignores_agree_with_git(root):
    subprocess.run(["git", "init", "-q"], check=True)
    folders = ["", "build/", "src/", "src/build/", "src/gen/", "src/gen/keep/", "data/", "data/raw/", "a b/"]
    touch(root, *(folder + name for folder in folders for name in ("a.py", "x_pb2.py", "local.py", "#n.py")))
    rules = {
        ".gitignore": "\ufeff/build\r\n*_pb2.py\r\n# note\r\n\\#n.py\r\ndata/*\r\n!data/raw/\r\n!\r\n[\r\nbad\\\r\n",
        "src/.gitignore": "!x_pb2.py\n/a.py\ngen/**\n!gen/keep/a.py\n!gen/a.py\n",
        "a b/.gitignore": "*\n!local.py\n",
        ".git/info/exclude": "local.py\n",
    }
    plant(root, rules)
    command = ["git", "-c", "core.excludesFile=", "ls-files", "-oz", "--exclude-standard", "*.py"]
    assert names(find().files) == sorted(subprocess.check_output(command, text=True).split("\0")[:-1])


def test_environments_are_skipped_whatever_their_name(root):
    touch(root, "a.py", "env/b.py", "py311/pyvenv.cfg", "py311/c.py", "ml/conda-meta/x", "ml/d.py")
    touch(root, "web/node_modules/e.py", ".ipynb_checkpoints/f.ipynb")
    assert names(find().files) == ["a.py", "env/b.py"]


def test_what_is_named_is_taken_though_git_ignores_it(root):
    plant(root, {".git/HEAD": "", ".gitignore": "scratch/\nb.py", "scratch/a.py": "", "b.py": ""})
    assert names(find().selected) == []
    assert names(find("scratch", "b.py").selected) == ["b.py", "scratch/a.py"]


def test_excluded_files_are_analysed_but_not_selected_even_by_name(root):
    touch(root, "vendor/deep/a.py", "b.py")
    project = find("vendor/deep/a.py", "b.py", exclude=(Patterns(root, ("vendor",)),))
    assert (names(project.files), names(project.selected)) == (["b.py", "vendor/deep/a.py"], ["b.py"])


def test_named_files_are_told_apart_by_kind(root):
    plant(root, {"tool": "#!/usr/bin/env python3\n", "README.md": "", "requirements/dev.txt": ""})
    project = find("tool", "README.md", "requirements/dev.txt", "gone.py")
    assert (names(project.files), names(project.manifests)) == (["tool"], ["requirements/dev.txt"])
    assert ["README.md" in note for note in project.notes] == [True]
    assert names(failure.path for failure in project.failures) == ["gone.py"]


def test_links_are_listed_once_and_loops_end(root):
    touch(root, ".git/HEAD", "pkg/a.py")
    for link, target in {"pkg/up": "..", "alias.py": "pkg/a.py", "loop.py": "loop.py", "broken.py": "nowhere"}.items():
        os.symlink(target, link)
    os.mkfifo("pipe.py")
    assert names(find().files) == ["pkg/a.py"]
    assert names(find("alias.py").selected) == names(find("pkg/up/pkg/a.py").selected) == ["pkg/a.py"]


def test_a_link_out_of_the_project_is_edited_only_when_named(root):
    touch(root.parent, "outside.py")
    os.symlink("../outside.py", "a.py")
    project = find()
    assert (names(project.files), names(project.selected)) == (["a.py"], [])
    assert "links out" in project.notes[0]
    assert names(find("a.py").selected) == ["a.py"]


def test_odd_names(root):
    odd = ["-rf.py", "a\nb.py", "folder.py/é [1].py", os.fsdecode(b"\xff.py")]
    plant(root, {".gitignore": "x"} | dict.fromkeys(odd, ""))
    assert names(find().selected) == sorted(odd)


def test_a_folder_that_cannot_be_listed_fails_only_a_run_that_covers_it(root, monkeypatch):
    touch(root, ".git/HEAD", "locked/a.py", "b.py")
    scandir = os.scandir

    def refusing(folder):
        if folder.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    assert [failure.message for failure in find().failures] == ["Cannot list the folder: Permission denied."]
    assert find("b.py").failures == []


def test_reading_is_remembered_and_unsaved_text_stands_in(root):
    plant(root, {"a.py": "first"})
    project = Project.find([Path("new.py")], Settings(), {Path("new.py"): b"typed"})
    assert project.read(root / "a.py") == b"first"
    plant(root, {"a.py": "second"})
    assert [project.read(root / name) for name in ("a.py", "new.py")] == [b"first", b"typed"]
    assert names(project.selected) == ["new.py"]
    with pytest.raises(SourceError, match="No such file"):
        project.read(root / "gone.py")
