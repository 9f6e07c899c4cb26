from collections.abc import Iterator
from typing import NamedTuple

from migrator.rule import Example, Hold, Repair, Rule, Steps, Topic
from migrator.rule.calls import ACCESSORS, METHODS, Make, Requests, clients_of
from migrator.rule.edit import replace
from migrator.rule.spec import RESOURCE_MEMBERS, SDK_VERSION
from migrator.rule.syntax import Module, Node, is_target

from .support.call import CALL, Call
from .support.names import guess_name, may_be_newer

rule = Rule(
    "RM541",
    "unknown-method",
    "The client has no such resource or method",
    """
    Responses is `client.responses`, with the methods `create`, `parse` and `stream`. It is not under `chat`, has no
    `completions`, and the async client has no `acreate`. `beta.responses` has no `parse` or `stream`. `fix` takes
    `chat` out of the way.

    A method that resembles none of the SDK's may be new, and is a warning.
    """,
    Example(
        """
        client.chat.responses.create(model="gpt-5.5", input="Hi", store=False)
        """,
        """
        client.responses.create(model="gpt-5.5", input="Hi", store=False)
        """,
    ),
)

_OLD_METHODS = ("acreate", "completions", "generate", "get", "list", "run", "send")


class _Resource(NamedTuple):
    requests: Requests
    node: Node


@rule.on(CALL)
def misplaced(call: Call) -> Steps:
    site = call.request.site
    owner = site.client
    if owner.kind != "Attribute" or owner.text not in ("chat", "completions", "beta"):
        return
    client = owner["value"]
    while client.kind == "Attribute" and client.text in ("chat", "beta"):
        client = client["value"]
    if not _is_the_sdks(call.request.requests, client):
        return
    if owner.text != "beta":
        yield Repair(
            site.resource,
            f"`{owner.text}` has no `responses`",
            [replace(owner, client)],
            "take `responses` from the client itself",
        )
    elif call.request.parses and not may_be_newer(call):
        yield Repair(
            site.method,
            f"`beta.responses` has no `{call.request.method}`",
            [replace(owner, client)],
            "take `responses` from the client itself",
        )


def _is_the_sdks(requests: Requests, client: Node) -> bool:
    """A client that we cannot trace counts if its file imports the SDK, as long as it may be nothing else."""
    makes = {one.make for one in clients_of(requests.tracer, client)}
    imported = (alias.parent.get("module") or alias.get("name") for alias in client.module.imports)
    is_named = client.text.endswith("client") and any(name and name.dotted == "openai" for name in imported)
    return Make.LOOK_ALIKE not in makes and (Make.SDK in makes or is_named)


def _resources(requests: Requests, module: Module) -> Iterator[_Resource]:
    for name in ("responses", "response", "Response"):
        mentions = module.attributes[name]
        if not any(map(is_target, mentions)):  # or it may be the program's own
            opened = (node for node in mentions if node.is_in("Attribute", "value") and not is_target(node.parent))
            yield from (_Resource(requests, node) for node in opened)


@rule.on(Topic("file", _resources))
def misspelt(resource: _Resource) -> Steps:
    requests, node = resource
    member = node.parent
    is_right = node.text == "responses"
    if member.text in RESOURCE_MEMBERS if is_right else member.text not in (*METHODS, *ACCESSORS, "acreate"):
        return
    if member.text.startswith("_") or not _is_the_sdks(requests, node["value"]):
        return
    if not is_right:
        yield Hold(node, f"The client has no `{node.text}`", "Write `responses`.")
    elif not requests.sdk.is_beyond(node.module.path, SDK_VERSION):
        guess = guess_name(member.text, RESOURCE_MEMBERS)
        right = guess.right or ("retrieve" if member.text == "get" else "create")
        is_mistake = guess.is_mistake or member.text in _OLD_METHODS
        yield Hold(
            member, f"`responses` has no `{member.text}`", f"Call `responses.{right}`.", is_warning=not is_mistake
        )
