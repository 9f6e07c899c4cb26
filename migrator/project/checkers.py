"""Whether a project runs a type checker, and so would pay for code that only a type checker needs."""

from migrator.project.files import Project

_SIGNS = ("mypy", "pyright", "pyrefly", "[tool.ty", "ty check")
_OWN_FILES = ("mypy.ini", ".mypy.ini", "pyrightconfig.json", "pyrefly.toml", "ty.toml")


def runs_type_checker(project: Project) -> bool:
    if any(path.name in _OWN_FILES for path in project.texts_holding("")):
        return True
    settings = (path for sign in _SIGNS for path in project.texts_holding(sign))
    is_required = any(sign.encode() in project.read(path) for path in project.manifests for sign in _SIGNS)
    return is_required or any(not path.name.lower().startswith("readme") for path in settings)
