"""Builds `Settings` from [tool.migrate] and the flags, which have the same names."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from migrator.cli.errors import ToolError, suggestion
from migrator.model.settings import DROPPABLE, Patterns, Settings, SettingsTree
from migrator.project.files import Project
from migrator.project.pyproject import Pyproject
from migrator.project.root import absolute, display
from migrator.spec.mapping import CHAT_ONLY_HOSTS
from migrator.syntax.source.text import SourceError

_HOST = re.compile(r"(?:[a-z][a-z0-9+]*://)?(?P<host>(?:[\w.*-]+|\[[0-9a-f:]+\])(?::\d+)?)(?:/.*)?")
# Only such files are parsed, so a template that is no valid TOML stops nothing. `migrate` may be a table or a key.
_MAY_HAVE_TABLE = re.compile(
    rb"""tool\W+(?:responses.)?migrat | (?:\[\W*tool\W*\] | tool\W*=) .* migrat""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
# Flags add to these. Every other flag replaces its setting.
ADDITIVE = ("drop", "responses-hosts", "chat-hosts", "ignore", "per-file-ignores", "exclude")


def load_settings(project: Project, flags: Mapping[str, Any]) -> SettingsTree:
    """`flags` is what `migrator.cli.options.fix_options` gathers."""
    if "config" in flags:
        return SettingsTree(_settings(*_named_table(flags["config"]), flags))
    default, tables, errors = _settings(None, {}, flags), [], {}
    for file in project.settings_files:
        try:
            if (table := read_table(file, project.read)) is not None:
                tables.append(_settings(file, table, flags))
        except ToolError as error:
            errors[file.parent] = error
    tree = SettingsTree(default, tables)
    # One service's mistake does not stop a run on another.
    for folder, mistake in errors.items():
        if project.touches(folder) and not tree.in_folder(folder)[0].excludes_folder(folder):
            raise mistake
    return tree


def _settings(file: Path | None, table: Mapping[str, Any], flags: Mapping[str, Any]) -> Settings:
    values = {key: _value(key, raw, file.parent, f"{display(file)}: `{key}`") for key, raw in table.items() if file}
    for key in flags.keys() & KEYS:
        value = _value(key, as_in_toml(key, flags[key]), Path.cwd(), f"--{key}")
        values[key] = values.get(key, ()) + value if key in ADDITIVE else value

    settings = Settings(file=file, **{key.replace("-", "_"): value for key, value in values.items()})
    if "chat-hosts" in values:
        # A host that has gained the API leaves the built-in list only when both settings say so.
        built_in = (host for host in CHAT_ONLY_HOSTS if host not in settings.responses_hosts)
        settings = settings._replace(chat_hosts=tuple(dict.fromkeys((*built_in, *settings.chat_hosts))))
    return settings._replace(drop=frozenset(settings.drop))


def _named_table(file: Path) -> tuple[Path, dict[str, Any]]:
    table = read_table(file, Path.read_bytes)
    if table is None:
        raise ToolError(f"{display(file)} has no [tool.migrate] table.")
    return absolute(file), table


def read_table(file: Path, read: Callable[[Path], bytes]) -> dict[str, Any] | None:
    name = display(file)
    try:
        data = read(file)
        if not _MAY_HAVE_TABLE.search(data.replace(b"\0", b"")):
            return None
        tools = Pyproject(file, data).tables.get("tool", {})
    except OSError as error:
        raise ToolError(f"Cannot read {name}: {error.strerror}.") from error
    except SourceError as error:
        raise ToolError(f"{name}: {error.failure.message}") from error
    if not isinstance(tools, dict) or not isinstance(tools.get("migrate", {}), dict):
        raise ToolError(f"{name}: [tool.migrate] must be a table.")
    for tool in tools.keys() - {"migrate"}:
        if tool.lower().replace("_", "-") in ("migrate", "responses-migrator"):
            raise ToolError(f"{name}: settings belong in [tool.migrate], not [tool.{tool}].")
    table: dict[str, Any] | None = tools.get("migrate")
    for key in table or ():
        if key not in KEYS:
            hint = suggestion(key, KEYS) or f" The settings are {', '.join(KEYS)}."
            raise ToolError(f"{name}: unknown setting `{key}` in [tool.migrate].{hint}")
    return table


def as_in_toml(key: str, flag: Any) -> Any:
    if not isinstance(flag, tuple):
        return flag
    if key != "per-file-ignores":
        return _split(",".join(flag))
    table: dict[str, list[str]] = {}
    for entry in flag:
        pattern, _, rules = entry.rpartition(":")
        if not pattern:
            raise ToolError(f"--{key}: `{entry}` is not of the form PATTERN:RULES.")
        table.setdefault(pattern, []).extend(_split(rules))
    return table


def _split(text: str) -> list[str]:
    return [word for word in text.split(",") if word.strip()]


def _value(key: str, raw: Any, folder: Path, origin: str) -> Any:
    try:
        return KEYS[key](raw, folder)
    except ValueError as error:
        raise ToolError(f"{origin}: {error}") from error


def _boolean(raw: Any, folder: Path) -> bool:
    if not isinstance(raw, bool):
        raise ValueError(f"expected true or false without quotes, found {raw!r}.")
    return raw


def _file(raw: Any, folder: Path) -> Path:
    if not isinstance(raw, str) or not raw.strip():
        raise ValueError(f"expected a file name, found {raw!r}.")
    return absolute(folder / raw.strip())


def _words(raw: Any) -> list[str]:
    if not isinstance(raw, list) or not all(isinstance(word, str) and word.strip() for word in raw):
        raise ValueError(f'expected a list of strings such as ["a", "b"], found {raw!r}.')
    return [word.strip() for word in raw]


def _droppable(raw: Any, folder: Path) -> tuple[str, ...]:
    names = tuple(word.lower() for word in _words(raw))
    for name in names:
        if name not in DROPPABLE:
            hint = suggestion(name, DROPPABLE) or f" Choose from {', '.join(DROPPABLE)}."
            raise ValueError(f"`{name}` cannot be dropped.{hint}")
    return names


def _hosts(raw: Any, folder: Path) -> tuple[str, ...]:
    hosts = []
    for word in _words(raw):
        if not (match := _HOST.fullmatch(word.lower())):
            raise ValueError(f"`{word}` is not a host such as llm.example.com or localhost:8000.")
        hosts.append(match["host"])
    return tuple(hosts)


def _rules(raw: Any, folder: Path) -> tuple[str, ...]:
    return tuple(map(_code_prefix, _words(raw)))


def _code_prefix(word: str) -> str:
    from migrator.rule.registry import all_rules

    codes = {"ALL": ""} | {rule.name: rule.code for rule in all_rules()}
    for name, code in codes.items():
        if word.lower() == name.lower():
            return code
        if code.startswith(word.upper()):
            return word.upper()
    hint = suggestion(word, [*codes, *codes.values()])
    raise ValueError(f"there is no rule `{word}`.{hint} `migrate explain` lists them.")


def _patterns(raw: Any, folder: Path) -> tuple[Patterns]:
    lines = []
    for word in _words(raw):
        # People write paths as their shell or Windows does.
        line = re.sub(r"\\(?=[\w*.-]|$)", "/", word)
        lines.append(line[1:] if line.startswith("./") else line.removeprefix(folder.as_posix().rstrip("/")))
    return (Patterns(folder, tuple(lines)).checked(),)


def _per_file_ignores(raw: Any, folder: Path) -> tuple[tuple[Patterns, tuple[str, ...]], ...]:
    if not isinstance(raw, dict):
        raise ValueError(f'expected a table such as {{ "tests/" = ["RM101"] }}, found {raw!r}.')
    return tuple((*_patterns([pattern], folder), _rules(rules, folder)) for pattern, rules in raw.items())


KEYS: dict[str, Callable[[Any, Path], Any]] = {
    "adapters": _boolean,
    "bridge": _boolean,
    "drop": _droppable,
    "assume-responses": _boolean,
    "upgrade-sdk": _boolean,
    "upgrade-azure": _boolean,
    "raise-caps": _boolean,
    "break-tests": _boolean,
    "responses-hosts": _hosts,
    "chat-hosts": _hosts,
    "select": _rules,
    "ignore": _rules,
    "per-file-ignores": _per_file_ignores,
    "exclude": _patterns,
    "advice": _boolean,
    "cache": _boolean,
    "strict": _boolean,
    "baseline": _file,
}
