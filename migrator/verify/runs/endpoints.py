"""What the project's own settings files say of the model and its server."""

import os
import re
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import urlsplit

from migrator.calls.hosts import OPENAI_HOSTS
from migrator.evidence.formats import TextFile, is_dotenv
from migrator.project.files import Project

from ..compare import Difference
from ..server import Request
from ..sites.program import Program
from .guard import ADDRESS_HEADER

_MODEL_SETTING = re.compile(r"\w*(MODEL|DEPLOYMENT|API_VERSION|MAX\w*TOKENS|TOP_P|(OPENAI|LLM|GATEWAY)\w*URL)\w*")
_PLACEHOLDER = re.compile(r"(?i)[<\[{$]|your|xxx|\.\.\.|change.?me")


class Endpoints:
    def __init__(self, project: Project, program: Program) -> None:
        self._project, self._settings = project, project.settings.in_folder(Path.cwd().resolve())[0]
        names = {"OPENAI_API_VERSION", *filter(_MODEL_SETTING.fullmatch, program.texts_near("environ", "getenv"))}
        # A program loads its `.env` by itself, and what is already set would win over that.
        stated = {name: self._stated(name) for name in names - {*os.environ, "OPENAI_BASE_URL"}}
        self.variables = {name: next(iter(by.values())) for name, by in stated.items() if by and ".env" not in by}

    def _stated(self, name: str) -> dict[str, str]:
        """By the name of each settings file in the working directory."""
        texts = self._project.texts_holding(name)
        near = (path for path in sorted(texts) if path.parent in (self._project.root, Path.cwd().resolve()))
        files = (TextFile(path, texts[path]) for path in near if is_dotenv(path) or "compose" in path.name)
        values = ((file.path.name, stated.value) for file in files for stated in file.variable(name))
        return {file: value for file, value in values if value and not _PLACEHOLDER.search(value)}

    def doubts(self, request: Request) -> list[Difference]:
        """The loopback server stands in for any host, but only some are known to serve Responses."""
        host = request.headers.get(ADDRESS_HEADER, "")
        if host:
            hosts = [] if any(f"//{host}" in value for value in os.environ.values()) else [host]
        else:
            addresses = self._stated("AZURE_OPENAI_ENDPOINT" if request.is_azure else "OPENAI_BASE_URL").values()
            hosts = [urlsplit(address).netloc.rpartition("@")[2] for address in addresses]
        advice = "not known to serve Responses. If it does, name it in `responses-hosts` or pass `--assume-responses`."
        return [Difference("endpoint", it, f"{it} is {advice}") for it in hosts if it and not self._serves(it)]

    def _serves(self, host: str) -> bool:
        def is_among(patterns: tuple[str, ...]) -> bool:
            return any(fnmatch(name, it.lower()) for it in patterns for name in (host, host.partition(":")[0]))

        if is_among((*OPENAI_HOSTS, *self._settings.responses_hosts)):
            return True
        return self._settings.assume_responses and not is_among(self._settings.chat_hosts)
