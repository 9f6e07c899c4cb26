import re
from collections.abc import Iterator

from msgspec.structs import replace

from migrator.rule import Example, Hold, HoldError, Option, Request, Rewrite, Rule, Steps
from migrator.rule.calls import Client, Make, Requests, option_values
from migrator.rule.edit import Edit, Removal, owns_lines, parts_of
from migrator.rule.project import display
from migrator.rule.spec import FIRST_AZURE_VERSION, Floor
from migrator.rule.syntax import NOT_CONSTANT, Node, place_of, variable_of
from migrator.rule.trace import HOLE, Shown, Tracer, may_have_effect

from .bridge import fits_the_bridge
from .support.azure_client import edits_for_client
from .support.azure_uses import PROVIDER, edits_for_uses

rule = Rule(
    "RM132",
    "azure-v1",
    "An Azure client can move to the v1 endpoint",
    """
    Azure serves Responses only from the API version 2025-03-01-preview on. With `--upgrade-azure`, a client whose
    version is older or unknown becomes the plain client on Azure's v1 endpoint, which needs no version. Its key, token
    or token provider becomes `api_key`, and its `azure_deployment` goes into each call's `model`. A key that may be
    None falls back on `AZURE_OPENAI_API_KEY` as before, so that OpenAI's own key is never sent to Azure.

    The client moves only if every use of it works there. Embeddings, files, vector stores and Chat calls that stay
    held do. Audio, images, assistants and `data_sources` keep the client as it is, and so do a test that patches its
    class and code that we cannot read. The held call then names that use.

    If the code then reads an environment variable no more, the summary names the lines of other files that have it.
    """,
    Example(
        """
        from openai import AzureOpenAI

        azure = AzureOpenAI(azure_endpoint="https://desk.openai.azure.com", api_key="key", api_version="2024-06-01")
        reply = azure.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(reply.choices[0].message.content)
        """,
        """
        from openai import OpenAI

        azure = OpenAI(base_url="https://desk.openai.azure.com/openai/v1/", api_key="key")
        reply = azure.responses.create(
            model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False
        )
        print(reply.output_text)
        """,
        options="--upgrade-azure",
    ),
)


@rule.rewrites_call
def upgrade(request: Request) -> Steps:
    rewrites = [_upgrade(request, client) for client in request.clients if is_upgraded(request, client)]
    edits = [edit for rewrite in rewrites if isinstance(rewrite, Rewrite) for edit in rewrite.edits]
    yield from rewrites
    for statement in _left_unused(request.tracer, edits):
        yield Rewrite(statement, "", [Removal(statement)])


@rule.bridges_call
def upgrade_behind_the_bridge(request: Request) -> Steps:
    if fits_the_bridge(request):
        yield from upgrade(request)


def is_upgraded(request: Request, client: Client) -> bool:
    if not (request.settings.upgrade_azure and client.make is Make.SDK and "Azure" in client.name):
        return False
    tracer = request.tracer
    is_needed = any(map(is_old, option_values(tracer, client, "api_version"))) or unknown_versions(tracer, client)
    return bool(is_needed) and isinstance(_upgrade(request, client), Rewrite)


def is_old(version: Shown) -> bool:
    dated = re.fullmatch(r"\d{4}-[\d-]+(?:preview)?", str(version.value))
    return dated is not None and dated[0] < FIRST_AZURE_VERSION


def unknown_versions(tracer: Tracer, client: Client) -> list[Shown]:
    given = option_values(tracer, client, "api_version") if "api_version" in client.options else []
    versions = given or [Shown(NOT_CONSTANT, client.node)]
    return [version for version in versions if not isinstance(version.value, str) or HOLE in version.value]


def with_upgrade(request: Request, client: Client, hold: Hold) -> Hold:
    """Adds the option to a hold where it would help, or says why it did not."""
    if "Azure" not in client.name:
        return hold
    found = _upgrade(request, client)
    if isinstance(found, Rewrite):
        if request.settings.upgrade_azure:
            return hold
        return replace(hold, way_forward=f"{hold.way_forward} Or pass --upgrade-azure.", option=Option.UPGRADE_AZURE)
    if not request.settings.upgrade_azure:
        return hold
    place = place_of(found.node)
    why_not = f"The client cannot move to v1: {found.reason} ({display(place.path)}:{place.line})."
    return replace(hold, way_forward=f"{hold.way_forward} {why_not}")


def _upgrade(request: Request, client: Client) -> Rewrite | Hold:
    # Copies made by `with_options` share the node, and the edits are those of the call that builds the original.
    return request.requests.once(_plan_upgrade, client.node, client.name, "base_url" in client.options)[0]


def _plan_upgrade(requests: Requests, built: Node, name: str, has_base_url: bool) -> Iterator[Rewrite | Hold]:
    client = Client(Make.SDK, built, name)
    try:
        if has_base_url:
            raise HoldError(built, "its address is not given as `azure_endpoint`")
        edits = (*edits_for_client(requests.tracer, client), *edits_for_uses(requests.tracer, client))
    except HoldError as error:
        yield error.hold
    else:
        floor = Floor.CALLABLE_KEY if built.keyword(PROVIDER) else ""
        message = "Azure client whose API version may lack Responses"
        yield Rewrite(built, message, tuple(dict.fromkeys(edits)), "use the plain client on the v1 endpoint", floor)


def _left_unused(tracer: Tracer, edits: list[Edit]) -> Iterator[Node]:
    """The assignments of variables that only the removed options read."""
    quoted = {part for edit in edits for part in parts_of(edit) if isinstance(part, Node)}
    removed = [edit.anchor["value"] for edit in edits if isinstance(edit, Removal)]
    reads = [node for node in removed if node.kind == "Name" and node not in quoted]
    for target in dict.fromkeys(target for read in reads for target in variable_of(read).definitions):
        statement = target.parent
        is_plain = target.is_in("Assign", "target") and len(target.siblings) == 1 and owns_lines(statement)
        if is_plain and tracer.is_read_only_by(target, reads) and not may_have_effect(tracer, statement["value"]):
            yield statement
