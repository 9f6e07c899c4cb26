"""Finds every place where a project names something that only the 0.x SDK has."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from migrator.rule import Step, Steps
from migrator.rule.calls import Api, Request, Requests
from migrator.rule.syntax import Module, Node, is_target, variable_of
from migrator.rule.trace import Tracer

CLASSES = {
    "Audio", "ChatCompletion", "Completion", "Customer", "Deployment", "Edit", "Embedding", "Engine", "ErrorObject",
    "File", "FineTune", "FineTuningJob", "Image", "Model", "Moderation",
}  # fmt: skip
SETTINGS = {
    "aiosession", "api_base", "api_key", "api_key_path", "api_type", "api_version", "app_info", "ca_bundle_path",
    "debug", "enable_telemetry", "log", "organization", "proxy", "requestssession", "verify_ssl_certs",
}  # fmt: skip
INTERNALS = {
    "api_requestor", "api_resources", "datalib", "embeddings_utils", "object_classes", "openai_object",
    "openai_response", "upload_progress", "util", "validators", "wandb_logger",
}  # fmt: skip
VERSIONS = {"__version__", "VERSION", "version"}
_TOP_LEVEL_ERRORS = {"APIError", "InvalidRequestError", "OpenAIError"}
_NAMES = CLASSES | SETTINGS | INTERNALS | VERSIONS | _TOP_LEVEL_ERRORS | {"error"}


class Mention(NamedTuple):
    node: Node
    name: str  # below `openai`, as in `Embedding`, `api_base` or `error.Timeout`
    owner: Node | None = None  # the expression for the module, unless the name is imported from it

    @property
    def sdk(self) -> str:
        """What the code here calls the module. Where it had no need to, its imports are mended."""
        return self.owner.code if self.owner else "openai"


class Survey(Struct):
    modules: list[Module] = field(default_factory=list)
    unreadable: list[Path] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    imports: dict[Node, str] = field(default_factory=dict)  # each ImportAlias of an old name, and that name

    def named(self, *names: str) -> list[Mention]:
        """The mentions of these names, or of anything below them."""
        return [mention for mention in self.mentions if mention.name.partition(".")[0] in names]

    def stores(self, setting: str) -> list[Node]:
        return [mention.node for mention in self.named(setting) if is_target(mention.node)]


def is_old(request: Request) -> bool:
    return request.site.api is Api.OLD_CHAT


def old_calls(requests: Requests, near: Node) -> list[Request]:
    return [call for module in survey(requests, near).modules for call in requests.starting_in(module) if is_old(call)]


def project_wide(search: Callable[[Requests, Node], Steps]) -> Callable[[Request], Steps]:
    """A hook that says the same for every 0.x call, and so is worked out once."""

    def listed(requests: Requests, near: Node) -> list[Step]:
        return list(search(requests, near))

    @wraps(search)
    def hook(request: Request) -> Steps:
        if is_old(request):
            yield from request.requests.remember(listed, request.node)

    return hook


def survey(requests: Requests, near: Node) -> Survey:
    return requests.remember(_survey, near)


def _survey(requests: Requests, near: Node) -> Survey:
    tracer, workspace = requests.tracer, requests.tracer.workspace
    words = "|".join(_NAMES | {"instructor", "langchain"})
    paths = workspace.matching("openai", rf"\b(?:{words})\b|openai\s+import\s*\*|attr\(\s*openai\b", near.module.path)
    paths = sorted({*paths, *workspace.matching("ChatCompletion", r"\.\s*ChatCompletion\b", near.module.path)})
    found = Survey(workspace.modules(paths), [path for path in paths if not workspace.module(path)])
    for module in found.modules:
        names = _NAMES - ({"APIError", "OpenAIError"} if _uses_current_sdk(module) else set())
        imports = {alias: name for alias, name in _imports(module) if name.partition(".")[0] in {*names, "*"}}
        found.imports |= imports
        mentions = [*_through_module(tracer, module, names), *_through_imports(imports)]
        found.mentions += sorted(map(_in_full, mentions), key=lambda mention: mention.node.start)
    return found


def _uses_current_sdk(module: Module) -> bool:
    clients = (*module.names["OpenAI"], *module.attributes["OpenAI"])
    has_resource = module.attributes["completions"] or module.attributes["responses"]
    return bool(has_resource) or any(node.is_in("Call", "func") for node in clients)


def imported_name(alias: Node) -> str:
    """The full name of what an import gives; empty if it is relative."""
    name = "*" if alias.kind == "ImportStar" else alias["name"].dotted
    return "" if alias.parent.text else ".".join([*(node.dotted for node in alias.parent.all("module")), name])


def _imports(module: Module) -> Iterator[tuple[Node, str]]:
    for alias in module.imports:
        package, _, name = imported_name(alias).partition(".")
        if package == "openai" and name:
            yield alias, name


def _through_module(tracer: Tracer, module: Module, names: Iterable[str]) -> Iterator[Mention]:
    for name in names:
        for node in module.attributes[name]:
            if "openai" in tracer.outside_names(node["value"]):
                yield Mention(node, name, node["value"])


def _through_imports(imports: dict[Node, str]) -> Iterator[Mention]:
    for alias, name in imports.items():
        if alias.kind == "ImportAlias" and (alias.parent.kind == "ImportFrom" or alias.get("asname")):
            yield from (Mention(read, name) for read in variable_of(alias).reached_by(alias))


def _in_full(mention: Mention) -> Mention:
    node, name, owner = mention
    if name == "error" and node.parent.kind == "Attribute":
        return Mention(node.parent, f"error.{node.parent.text}", owner)
    return Mention(node, f"error.{name}", owner) if name in _TOP_LEVEL_ERRORS else mention
