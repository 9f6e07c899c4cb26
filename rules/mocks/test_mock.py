import re
from pathlib import Path

from migrator.api.clients import Make
from migrator.api.request import Requests
from migrator.index.tree import Node
from migrator.rule import Example, Hold, Request, Rule, Steps

rule = Rule(
    "RM104",
    "test-mock",
    "A test mocks the call",
    """
    A mock of Chat Completions no longer intercepts a migrated call, so the test would reach the real API.
    """,
    Example(
        """
        client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        """,
        files={"test_main.py": 'from unittest import mock\n\nmock.patch("main.client.chat.completions.create")\n'},
    ),
)

_PATCHERS = ("patch", "object", "setattr")


@rule.checks_call
def is_not_mocked(request: Request) -> Steps:
    for client in request.clients:
        if client.make is Make.FAKE:
            yield Hold(client.node, "A test passes this fake client.", "Migrate the fake and the call by hand.")
    for node, reached in request.requests.remember(_mocks, request.node):
        if request.node.module.path in reached:
            yield Hold(node, "This test mocks Chat Completions.", "Migrate the mock and the call by hand.")


def _mocks(requests: Requests, near: Node) -> list[tuple[Node, set[Path]]]:
    workspace, found = requests.tracer.workspace, []
    paths = workspace.matching("ompletion", r"chat\.completions|resources\.chat", near.module.path)
    for module in workspace.modules(filter(workspace.layout.is_test, paths)):
        for node in module.nodes:
            call = node.parent.parent
            is_patched = node.parent.kind == "Arg" and call.kind == "Call" and call["func"].text in _PATCHERS
            is_set = node.kind == "Attribute" and node.text in ("return_value", "side_effect")
            if (is_patched or is_set) and "completions" in (node.string or node.dotted):
                found.append((node, _reached(requests, module.path, node)))
    return found


def _reached(requests: Requests, test: Path, target: Node) -> set[Path]:
    """The files that a test may run: those whose names it mentions, and so on."""
    workspace = requests.tracer.workspace
    reached = [test]
    for path in reached:
        lines = re.findall(r"(?m)^\s*(?:from|import)\s.*", workspace.code(path))
        words = set(re.findall(r"\w+", " ".join([*lines, target.code])))
        reached += [other for other in workspace.project.files if other.stem in words and other not in reached]
    return set(reached)
