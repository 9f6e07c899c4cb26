from migrator.model.settings import Settings
from migrator.project.files import Project
from migrator.project.layout import Layout
from tests.trees import plant


def wheel(folder, name, *requirements):
    header = "".join([f"Name: {name}\n", *(f"Requires-Dist: {requirement}\n" for requirement in requirements)])
    return {f"{folder}/{name}-1.dist-info/METADATA": header, f"{folder}/{name}/__init__.py": ""}


def test_a_wheel_is_linked_to_those_that_it_needs_and_to_loose_files_but_not_to_its_own_copy(tmp_path):
    files = wheel("a", "app", "base", "app[all]") | wheel("b", "base") | wheel("c", "other") | wheel("d", "app")
    plant(tmp_path, {**files, "loose.py": ""})

    linked = Layout(Project.find([tmp_path], Settings())).linked_to(tmp_path / "a")

    assert linked == [tmp_path / name for name in ("a/app/__init__.py", "b/base/__init__.py", "loose.py")]
