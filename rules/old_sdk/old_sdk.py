import re

from migrator.rule import Example, Fact, Hold, Option, Provides, Request, Requires, Rewrite, Rule, Shape, Steps, ask_all
from migrator.rule.calls import Requests
from migrator.rule.edit import Adapter, Edit, Part, Removal, owns_lines, replace
from migrator.rule.project import display
from migrator.rule.spec import Floor, Slot
from migrator.rule.syntax import FUNCTIONS, Module, Node, assigned_name, is_target, passed_to, variable_of

from ..calls.bridge import via_responses
from .support.client import CONNECTION, OPTIONS, client_for
from .support.restyle import AsObjects
from .support.survey import (
    CLASSES,
    INTERNALS,
    VERSIONS,
    Mention,
    imported_name,
    is_old,
    old_calls,
    project_wide,
    survey,
)

rule = Rule(
    "RM105",
    "old-sdk",
    "A call through the 0.x SDK",
    """
    The 0.x SDK has no Responses API, so with `--upgrade-sdk` a call to `openai.ChatCompletion` goes straight to
    the current SDK's `responses`. The module has no async client, so `acreate` builds one for the call, with the
    module's settings as they are at that moment.

    The current SDK runs no 0.x code, so all of it in the project moves together. If any part cannot, every 0.x
    call is held, and the report names the part: another held call, `openai.util`, `instructor.patch()`, a mock, a
    test of the SDK's version, or a file that mentions the SDK and does not parse.

    With `--bridge`, a call whose keywords or result cannot be traced goes through `via_responses`. Where unseen code
    may read the result as a dict or give old keywords, the generated `old_style` keeps both as they were.

    Two things differ afterwards. The current SDK retries a rate limit or a server error twice before it raises,
    unless you set `openai.max_retries = 0`. And it reads `OPENAI_BASE_URL` and `OPENAI_ORG_ID` from the
    environment, where the old one read `OPENAI_API_BASE` and `OPENAI_ORGANIZATION`: rename those where you deploy.
    """,
    Example(
        """
        import openai

        response = openai.ChatCompletion.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(response["choices"][0]["message"]["content"])
        """,
        """
        import openai

        response = openai.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        print(response.output_text)
        """,
        options="--upgrade-sdk",
    ),
)

_FIRST = "Move it to the current SDK by hand."
_OLD_PATH = re.compile(rf"(?:[\w.]+\.)?openai\.(?:{'|'.join(sorted(CLASSES | INTERNALS))}|error|api_base)(?:\.[\w.]+)?")
_OLD_INSTALL = re.compile(rb"\binstall\b[^\n]*\bopenai\s*(?:[=~<]=\s*0\.|<\s*[01])")
_OLD_WRAPPER = re.compile(r"langchain\.[\w.]*OpenAI\w*")


@rule.checks_call
def may_move(request: Request) -> Steps:
    site = request.site
    if not is_old(request):
        return
    if not request.settings.upgrade_sdk:
        way_forward = "Pass --upgrade-sdk to move to the current one."
        yield Hold(site.method, "The 0.x SDK has no Responses API.", way_forward, option=Option.UPGRADE_SDK)
    if not site.call:
        reason = "The method is passed on as a value, so we cannot see what reads its result."
        # The client is made where the method is named, and at import its settings may still be missing.
        can_bridge = request.method == "create" and site.method.enclosing(*FUNCTIONS) is not None
        yield Hold(site.method, reason, "Call it here.", can_bridge)
    elif request.streams is None:
        node = request.entries.named("stream")[0].holder
        yield Hold(node, "Whether it streams is decided at run time.", "Make two calls of it.", can_bridge=True)
    if isinstance(client := _client(request), Hold):
        yield client


def _mention(request: Request) -> Mention | None:
    mentions = survey(request.requests, request.node).named("ChatCompletion")
    return next((found for found in mentions if found.node is request.site.client), None)


def _client(request: Request) -> list[Part] | Hold:
    site, mention = request.site, _mention(request)
    owner = mention.owner if mention else None
    is_global = owner is None or (owner.kind == "Name" and variable_of(owner).scope.kind == "Module")
    if site.client is not site.resource and not (site.client.module is site.resource.module and is_global):
        mention = None
    if mention is None:
        return Hold(site.resource, "`ChatCompletion` goes by another name here.", "Write `openai.ChatCompletion` out.")
    if not request.node.contains(site.method) and (given := request.entries.named(*CONNECTION)):
        return Hold(given[0].holder, f"`{given[0].key}` now belongs to a client.", "Call the method here.")
    is_async = request.method == "acreate" or (request.is_async and not site.route)  # a thread's method blocks
    return client_for(request.requests, request.node, mention.sdk, request.entries, is_async=is_async)


@rule.rewrites_call
def to_responses(request: Request) -> Steps:
    if is_old(request) and not isinstance(client := _client(request), Hold):
        edit = replace(request.site.method, *client, ".responses.create")
        yield Rewrite(request.node, "", [edit], "call the current SDK's `responses.create`", Floor.MODULE_CLIENT)
        yield from _with_all_others(request)


class _LeavesTheOldSdk(Fact, frozen=True):
    call: Request


def _with_all_others(request: Request) -> Steps:
    yield Provides(_LeavesTheOldSdk(request))
    reason = "This 0.x call is held, and the current SDK would break it."
    for other in old_calls(request.requests, request.node):
        yield Requires(_LeavesTheOldSdk(other), other.node, reason)


@rule.bridges_call
def through_the_bridge(request: Request) -> Steps:
    if not is_old(request):
        return
    node, workspace = request.node, request.tracer.workspace
    if _may_get(request, CONNECTION):
        yield Hold(node, "The call may get a keyword that now belongs to a client.", "Write the keywords in the call.")
    elif workspace.holding("response_ms", node.module.path):
        yield Hold(node, "The bridge's result has no `response_ms`.", "Time the call yourself.")
    elif not isinstance(client := _client(request), Hold):
        create: list[Part] = [*via_responses(request, *client), ".create"]
        edits = _reads_of_objects(request)
        if edits is None:
            is_async = request.method == "acreate"
            create, edits = [Adapter("old_style_async" if is_async else "old_style"), "(", *create, ")"], []
        edit = replace(request.site.method, *create)
        yield Rewrite(node, "", [edit, *edits], "call Responses through the generated `via_responses`")
        yield from (step for _, step in ask_all("check", request) if isinstance(step, Rewrite))
        yield from _with_all_others(request)


def _may_get(request: Request, keys: tuple[str, ...]) -> bool:
    """Whether the call has one of these keywords, or takes some that we cannot see in a project that gives one."""
    if request.site.call and not request.entries.gaps:
        return bool(request.entries.named(*keys))
    workspace = request.tracer.workspace
    modules = (module for key in keys for module in workspace.modules(workspace.holding(key, request.node.module.path)))
    nodes = (node for module in dict.fromkeys(modules) for node in module.nodes_near("|".join(keys)))
    return any(_is_given(node, keys) for node in nodes)


def _is_given(node: Node, keys: tuple[str, ...]) -> bool:
    if node.kind == "Arg":
        return node.text in keys
    return node.string in keys and (node.role == "key" or (node.role == "slice" and is_target(node.parent)))


def _reads_of_objects(request: Request) -> list[Edit] | None:
    """The edits with which the code can do with the current SDK's keywords and results, if any will do."""
    if request.site.call is None or request.streams is None or _may_get(request, OPTIONS):
        return None
    slot = Slot("chunk", is_list=True) if request.streams else Slot(Shape.COMPLETION)
    reads = AsObjects(request.requests, request.node, slot)
    return None if reads.obstacles else reads.edits


@rule.checks_call
@project_wide
def nothing_stays_behind(requests: Requests, near: Node) -> Steps:
    found, calls = survey(requests, near), old_calls(requests, near)
    for path in found.unreadable:
        yield Hold(near, f"{display(path)} may use the 0.x SDK, and does not parse.", "Repair that file.")
    for mention in found.named("ChatCompletion"):
        if edits := _without_alias(requests, mention.node, calls):
            yield Rewrite(
                mention.node,
                "A name for the 0.x SDK's `ChatCompletion`",
                edits,
                "take it out",
                answers_for_effects=True,
            )
        elif not any(other.site.resource is mention.node for other in calls):
            yield Hold(mention.node, "The current SDK would break this use of `ChatCompletion`.", _FIRST)
    for alias, name in found.imports.items():
        if name.partition(".")[0] in INTERNALS or name.endswith("*"):
            yield Hold(alias, f"The current SDK would break the import of `openai.{name}`.", _FIRST)
    for mention in found.named(*INTERNALS):
        yield Hold(mention.node, f"The current SDK has no `openai.{mention.name}`.", _FIRST)
    for mention in found.named(*VERSIONS):
        is_shown = mention.node.parent.kind == "FormattedStringExpression" or passed_to(mention.node, "print")
        if not (is_shown and mention.name == "__version__"):
            yield Hold(
                mention.node, "The code depends on the SDK's version.", "Keep only the code for the current SDK."
            )
    for module in found.modules:
        yield from _relied_on_in(requests, module, {mention.node for mention in found.mentions})


def _without_alias(requests: Requests, named: Node, calls: list[Request]) -> list[Edit]:
    """`chat = openai.ChatCompletion()` goes, if all that it is used for is calls that move."""
    value = named.parent if named.is_in("Call", "func") and not named.parent.all("args") else named
    name = assigned_name(value)
    if name is None or not owns_lines(name.parent) or variable_of(name).scope.kind == "ClassDef":
        return []
    resources = [other.site.resource for other in calls]
    uses = (use.node for use in requests.tracer.uses(value) if use.node not in (value, name))
    return [Removal(name.parent)] if all(node in resources for node in uses) else []


def _relied_on_in(requests: Requests, module: Module, mentioned: set[Node]) -> Steps:
    """Mocks, other packages and install commands that count on the 0.x SDK."""
    tracer = requests.tracer
    for node in module.nodes:
        if node.kind == "SimpleString" and _OLD_PATH.fullmatch(node.string or ""):
            yield Hold(node, "This names a part of the 0.x SDK, as a mock does.", _FIRST)
    for node in module.attributes["ChatCompletion"]:
        if node not in mentioned and node.parent.text in ("create", "acreate") and not tracer.outside_names(node):
            yield Hold(node, "This may be the 0.x SDK, or a mock of it.", _FIRST)
    for node in module.names["openai"]:
        user = node.parent.parent
        is_reflected = node.parent.is_in("Call", "args") and user["func"].text.endswith(("attr", "object"))
        if is_reflected and not any(name.string in ("api_key", "organization") for name in user.positional[1:2]):
            yield Hold(user, "This may reach a part of the 0.x SDK by its name.", _FIRST)
    for node in (*module.attributes["patch"], *module.names["patch"]):
        is_bare_call = node.is_in("Call", "func") and not node.parent.all("args")
        if is_bare_call and "instructor.patch" in tracer.outside_names(node):
            yield Hold(node.parent, "`instructor.patch()` without a client patches the 0.x SDK.", _FIRST)
    for alias in module.imports:
        if _OLD_WRAPPER.fullmatch(imported_name(alias)):
            yield Hold(alias, "This early LangChain class calls the 0.x SDK itself.", "Use `langchain_openai` first.")
    if module.source.is_notebook and _OLD_INSTALL.search(module.source.data):
        yield Hold(
            module.root.children[0], "This notebook installs the 0.x SDK.", "Take the pin out of its `pip install`."
        )
