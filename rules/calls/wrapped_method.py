from migrator.api.request import Requests
from migrator.api.subclasses import may_be_same
from migrator.index.scopes import is_target
from migrator.index.tree import Node
from migrator.rule import Example, Hold, Request, Rule, Steps

rule = Rule(
    "RM130",
    "wrapped-method",
    "The project wraps Chat's method, and would not see a Responses call",
    """
    Code that counts, caches or retries calls sometimes assigns its own function to `chat.completions.create`.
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


@rule.checks_call
def is_not_replaced(request: Request) -> Steps:
    for store in request.requests.remember(_replaced_methods, request.node):
        if store.text == request.method and _may_cover(request, store["value"]):
            reason = f"This replaces `{store.text}`, and a Responses call would go around it."
            yield Hold(store, reason, "Wrap the Responses method instead, and migrate its calls by hand.")


def _replaced_methods(requests: Requests, near: Node) -> list[Node]:
    """Those outside tests, whose mocks move with the calls."""
    workspace = requests.tracer.workspace
    paths = workspace.matching("ompletions.", r"ompletions\.(?:create|parse|stream)\s*=(?!=)", near.module.path)
    modules = workspace.modules(path for path in paths if not workspace.layout.is_test(path))
    stores = (node for module in modules for node in module.nodes if node.kind == "Attribute" and is_target(node))
    return [store for store in stores if store["value"].text in ("completions", *_CLASSES)]


def _may_cover(request: Request, resource: Node) -> bool:
    if resource.text in _CLASSES:
        return not any(name.endswith("Responses") for name in resource.module.names)  # else it wraps both
    owners = [node["value"] for node in resource.walk() if node.kind == "Attribute" and node.text == "chat"]
    tracer = request.tracer
    clients = tracer.origins(request.site.client)
    return any(
        may_be_same(tracer, value, client) for one in owners for value in tracer.origins(one) for client in clients
    )
