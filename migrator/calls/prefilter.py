"""What makes a file worth parsing: a word in its bytes, and then a pattern in its code."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.spec.adapters import SIGN
from migrator.spec.frameworks import FRAMEWORKS, Framework
from migrator.spec.sdk_types import RESOURCE_MEMBERS

if TYPE_CHECKING:
    from migrator.project.files import Project
    from migrator.project.workspace import Workspace

CHAT_SIGNS = {
    "completions": r"""\.\s*completions\b(?!["'])(?<!\bself\.completions)""",
    "ChatCompletion": r"ChatCompletion(?<!\wChatCompletion)"
    r"(?:\s*\.\s*a?create\b|\s+as\b|\(\)|\b(?<=openai\.ChatCompletion))",
}
RESPONSES_SIGNS = {
    "responses": r"\.\s*responses\s*\.\s*(?:with_\w+\s*\.\s*)?(?:create|parse|stream|retrieve)\b",
    # Many objects have `responses`, so an alias must be assigned or returned, or be an argument taken from a client.
    ".responses": r"(?m)(?:=|return)[ \t]*+(?!self\.responses)\w[^=\r\n]*\.responses(?:\.with_\w+)?[ \t\r]*$",
    "lient.responses": r"lient\.responses[,)]",
}
# A resource or a method that the client lacks.
_MISNAMED_SIGNS = {
    "esponse.create(": r"\.[Rr]esponse\.create\(\s*(?:model|input|\*\*)",
    ".responses": rf"(?:lient|(?<!\.)openai|OpenAI\(\))\.responses\.(?!(?:{'|'.join(RESOURCE_MEMBERS)})\b)[a-z]",
}
# A bare path counts where it is assigned, joined or passed to a call. In a list or a decorator it is a server's.
_BEFORE_A_PATH = (
    r"""(?:(?<![=!])=|[+:/%"']|\b(?:return|or|else)|(?<![@\w.])[\w.]+(?<!with)\((?:[^(),\[{]+,)?)[\s(\\]*+"""
)
_BEFORE_A_ROUTE = rf"""(?:://|\b[fF]["'].*\}}|{_BEFORE_A_PATH}\w?["'])[^"'\s]*"""
ROUTE_SIGNS = {
    "chat/completions": rf"""{_BEFORE_A_ROUTE}chat/completions(?:/?["']|\?)""",
    "/responses": rf"""{_BEFORE_A_ROUTE}/responses(?:/?["']|\?)""",
    "responses": r"""(?:\}|post\(\s*["'])responses["']""",
}


def _framework_signs(framework: Framework) -> list[tuple[str, str]]:
    """A call to an entrance, or an import that renames one."""
    names = dict.fromkeys(name for entrance in framework.entrances for name in entrance.names)
    patterns = [rf"{name}(?<!\w{name})(?<!def {name})(?:\s*\(|\s+as\b)" for name in names]
    return [(word, pattern) for word in framework.words for pattern in patterns]


def _read(names: str) -> str:
    """A field that is read as an attribute, by key or through `getattr`."""
    return rf"""\.(?:{names})\b|(?:\[|\.get\(|attr\([^()]*, ?)["'](?:{names})["']"""


def _key(names: str, value: str = "") -> str:
    return rf"""["'](?:{names})["']\]?\s*[:=]\s*{value}|\b(?:{names})={value}"""


def _typed(kinds: str) -> str:
    return _key("type", rf"""["'](?:{kinds})["']""")


_CHAT_KEYWORDS = "max_tokens|max_completion_tokens|max_output_tokens"
# A file with no call may still build what a Responses call in another file sends, or read what it gives back.
FLOW_SIGNS = {
    "choices[0]": r"\.choices\[0\]",
    "choice.": r"\bchoice\.(?:message|delta|finish_reason)\b",
    "_tokens": "|".join([_read("(?:prompt|completion)_tokens(?:_details)?"), _key(_CHAT_KEYWORDS)]),
    "include_usage": _key("include_usage"),
    "reasoning_effort": _key("reasoning_effort"),
    "response_format": _key("response_format"),
    "output_text": _read("output_text"),
    ".output": r"\.output_parsed\b|\.output\[-?\d\]\.|(?:append\(|\bin )[\w.]*(?:\br|res\w*|reply)\.output\b",
    ".function.": r"\.function\.(?:name|arguments)\b",
    '"function"': _typed("function"),
    "'function'": _typed("function"),
    "function_call": r"""["'](?:response\.)?function_call""",
    "role": "|".join([_key("role", """["']tool["']"""), _key("tool_calls"), _key("content", r"\[\s*\{")]),
    "image_url": _typed("image_url|input_image"),
    "input_text": _typed("input_text"),
    "json_schema": _typed("json_schema"),
    "previous_response_id": r"\bprevious_response_id\b",
    "FinishReasonError": r"\bexcept\b[^:]*FinishReasonError",
}
_JAVASCRIPT_SIGN = rb"chat(?<!\wchat)\s*\??\.\s*completions\b|chat/completions|createChatCompletion|getChatCompletions"
_LARGEST_JAVASCRIPT = 500_000  # bytes; a larger file is a bundle
_FEW_FILES = 50
# An empty pattern accepts the word anywhere, in a comment too.
_SIGNS = [*CHAT_SIGNS.items(), *RESPONSES_SIGNS.items(), ("migrate-ignore", ""), SIGN]


def is_plainly_irrelevant(workspace: Workspace) -> bool:
    """Whether a look at a few selected files is enough, as it is for most commits."""
    project = workspace.project
    are_few = len(project.selected) <= _FEW_FILES and not project.is_all_selected
    return are_few and not workspace.selected_showing([*_SIGNS, *FLOW_SIGNS.items()]) + indirect_files(workspace)


def relevant_files(workspace: Workspace) -> list[Path]:
    """The selected files that there may be something to say about."""
    workspace.selected_showing([("ompletion", "")])  # one scan, which narrows those for several signs
    return sorted(
        {*workspace.selected_showing(_SIGNS), *indirect_files(workspace), *_files_in_outside_flows(workspace)}
    )


def indirect_files(workspace: Workspace) -> list[Path]:
    """The selected files that may reach either API without the SDK. Tests and a framework's own source do not."""
    layout, found = (
        workspace.layout,
        set(workspace.selected_showing((ROUTE_SIGNS | _MISNAMED_SIGNS).items(), reach=300)),
    )
    for framework in FRAMEWORKS:
        packages = {entrance.module.partition(".")[0] for entrance in framework.entrances}
        users = workspace.selected_showing(_framework_signs(framework))
        found.update(path for path in users if layout.published_as(path) not in packages)
    return sorted((path for path in found if not layout.is_test(path)), key=str)


def files_to_plan(workspace: Workspace) -> list[Path]:
    """Calls outside the paths given matter only if a file inside them may hold a piece of their flows."""
    outside = workspace.showing(RESPONSES_SIGNS.items()) if _files_in_outside_flows(workspace) else []
    return sorted({*workspace.selected_showing([*CHAT_SIGNS.items(), *RESPONSES_SIGNS.items()]), *outside}, key=str)


def javascript_on_chat(project: Project) -> list[Path]:
    """The JavaScript and TypeScript files that mention Chat Completions. Each run reads them afresh."""
    found = []
    for path in project.javascript:
        with suppress(OSError):
            data = path.read_bytes() if path.stat().st_size <= _LARGEST_JAVASCRIPT else b""
            if b"ompletion" in data and re.search(_JAVASCRIPT_SIGN, data) and project.covers(path):
                found.append(path)
    return found


def _files_in_outside_flows(workspace: Workspace) -> list[Path]:
    """The selected files that may hold a piece of the flow of a Responses call outside the paths given."""
    project = workspace.project
    if project.is_all_selected or project.selected.issuperset(workspace.showing(RESPONSES_SIGNS.items())):
        return []
    return workspace.selected_showing(FLOW_SIGNS.items())
