"""The options of a run."""

from dataclasses import dataclass
from pathlib import Path

CHAT_ONLY_HOSTS = ("generativelanguage.googleapis.com", "api.anthropic.com", "api.cerebras.ai")


@dataclass(frozen=True)
class Settings:
    adapters: bool = True
    bridge: bool = False
    drop: frozenset[str] = frozenset()
    assume_responses: bool = False
    upgrade_sdk: bool = False
    responses_hosts: tuple[str, ...] = ()
    chat_hosts: tuple[str, ...] = CHAT_ONLY_HOSTS
    cache: bool = True

    def enables(self, code: str, path: Path) -> bool:
        """Whether the rule with this code is selected for the file."""
        return True
