from migrator.api.clients import Make
from migrator.rule import Example, Hold, Request, Rule, Steps

rule = Rule(
    "RM104",
    "test-mock",
    "A test mocks the call",
    """
    A mock of Chat Completions no longer intercepts a migrated call, so the test would reach the real API.
    """,
    Example(""),
)


@rule.checks_call
def is_not_mocked(request: Request) -> Steps:
    for client in request.clients:
        if client.make is Make.FAKE:
            yield Hold(client.node, "A test passes this fake client.", "Migrate the fake and the call by hand.")
    workspace = request.tracer.workspace
    pattern = r"chat[./]completions|resources\.chat|ChatCompletion\.a?create"
    for module in workspace.modules(filter(workspace.layout.is_test, workspace.matching("ompletion", pattern))):
        real = {other.site.resource for other in request.requests.starting_in(module)}
        for node in module.nodes:
            is_target = node.kind == "SimpleString" and "ompletion" in node.text and " " not in node.text
            if is_target or (node.kind == "Attribute" and node.text == "completions" and node not in real):
                yield Hold(node, "This test mocks Chat Completions.", "Migrate the mock and the call by hand.")
                return
