from collections.abc import Iterator
from typing import NamedTuple

from migrator.rule import Example, Hold, Request, Rule, Steps
from migrator.rule.calls import Requests, may_be_same
from migrator.rule.syntax import Node, is_target, passed_to
from migrator.rule.trace import Tracer

rule = Rule(
    "RM130",
    "wrapped-method",
    "The project wraps Chat's method, and would not see a Responses call",
    """
    Code that counts, caches or retries calls sometimes puts its own function in place of
    `chat.completions.create`, by assignment, `setattr`, `patch` or wrapt.
    A migrated call would silently go around it, so the calls on that client are held, and so are all calls if it is
    the SDK's class that is changed.
    """,
    Example(
        """
        import functools

        client.chat.completions.create = functools.partial(client.chat.completions.create, user="ann")
        client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        """,
    ),
)

_CLASSES = ("Completions", "AsyncCompletions")
_PATCHERS = ("setattr", "patch", "object", "wrap_function_wrapper", "patch_function_wrapper")


class Replaced(NamedTuple):
    node: Node
    method: str  # empty if it may be any
    client: Node | None  # None for all


@rule.checks_call
def is_not_replaced(request: Request) -> Steps:
    for node, method, client in request.requests.remember(_replaced_methods, request.node):
        if method in ("", request.method) and _may_cover(request, node, client):
            reason = f"This replaces `{request.method}`, and a Responses call would go around it."
            yield Hold(node, reason, "Wrap the Responses method instead, and migrate its calls by hand.")


def _replaced_methods(requests: Requests, near: Node) -> list[Replaced]:
    """Those outside tests, whose mocks move with the calls."""
    tracer, workspace = requests.tracer, requests.tracer.workspace
    name = r"ompletions(?:(?<=\.completions)|(?<=\bCompletions)(?<!Chat Completions)|(?<=AsyncCompletions))"
    pattern = rf"""{name}(?:\.(?:create|parse|stream))?(?:\s*=(?!=)|["']|\s*,|\r?\n)"""
    signs = [("ompletions", pattern), ("ompletions", r"\.(?:post|request)\s*=(?!=)")]
    paths = workspace.showing(signs, near.module.path)
    modules = workspace.modules(path for path in paths if not workspace.layout.is_test(path))
    near_one = r"ompletions\b(?<!/completions)|\.\s*(?:post|request)\s*[:=,]"
    nodes = [node for module in modules for node in module.nodes_near(near_one)]
    return [found for node in nodes for found in _replacements(tracer, node)]


def _replacements(tracer: Tracer, node: Node) -> Iterator[Replaced]:
    if node.kind == "SimpleString" and passed_to(node, *_PATCHERS):
        *owners, method = (node.string or "").split(".")
        if owners and owners[-1] in ("completions", *_CLASSES):
            yield Replaced(node, method, None)
    elif node.kind == "Attribute" and node.text in ("post", "request") and is_target(node):
        yield Replaced(node, "", node["value"])
    elif node.kind == "Attribute" and node.ends_with("chat", "completions") and (client := node["value"].get("value")):
        client = client["value"] if client.kind == "Attribute" and client.text == "beta" else client
        yield from [Replaced(node, "", client)] if is_target(node) else _set_on(tracer, node, client)
    elif node.is_a("Name", "Attribute") and node.text in _CLASSES:
        yield from _set_on(tracer, node, None)


def _set_on(tracer: Tracer, resource: Node, client: Node | None) -> Iterator[Replaced]:
    for node in (use.node for use in tracer.uses(resource) if not use.within):
        given = node.parent.parent.positional
        if node.parent.kind == "Attribute" and is_target(node.parent):
            yield Replaced(node.parent, node.parent.text, client)
        elif passed_to(node, *_PATCHERS) and given[1:] and given[0] is node:
            yield Replaced(node, given[1].string or "", client)


def _may_cover(request: Request, node: Node, client: Node | None) -> bool:
    if client is None:
        words = (*(one.text for one in node.module.nodes if one.kind == "Name"), *node.module.root.strings)
        return not any(word.split(".")[0].endswith("Responses") for word in words)  # else it wraps both
    tracer = request.tracer
    ours = tracer.origins(request.site.client)
    return any(may_be_same(tracer, one, other) for one in tracer.origins(client) for other in ours)
