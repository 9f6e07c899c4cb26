import re

from migrator.rule import Example, Hold, Rewrite, Rule, Steps
from migrator.rule.calls import Requests
from migrator.rule.edit import (
    Edit,
    Imported,
    Layer,
    Part,
    Removal,
    Splice,
    Verbatim,
    loosely,
    operand,
    owns_lines,
    rename,
    replace,
    restring,
    wrap,
)
from migrator.rule.syntax import Node, are_alternatives, frame_of, is_target, passed_to
from migrator.rule.trace import Box, Tracer, Value, constant

from .support.client import is_sure_text, server_kinds
from .support.survey import SETTINGS, Mention, Survey, project_wide, survey

rule = Rule(
    "RM120",
    "old-settings",
    "A module setting of the 0.x SDK",
    """
    `api_key`, `organization` and `api_version` stay. `api_base` is now `base_url`, which needs a trailing slash,
    or on Azure `azure_endpoint`. `proxy` goes into an HTTP client, and settings that had no effect are removed.
    `openai.api_key` no longer starts out with the environment's key, so code that reads it asks for that too.

    A setting with no counterpart holds the 0.x calls: `api_key_path`, a session, `log`, and Azure AD. So does code
    that sets an environment variable which only the 0.x SDK reads.
    """,
    Example(
        """
        import openai

        openai.api_base = "https://eu.api.openai.com/v1"
        openai.ChatCompletion.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        """,
        """
        openai.base_url = "https://eu.api.openai.com/v1/"
        require_success(
            openai.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        )
        """,
        options="--upgrade-sdk",
    ),
)

_UNCHANGED = ("api_key", "api_version", "organization")
_WITHOUT_EFFECT = ("ca_bundle_path", "debug", "enable_telemetry", "verify_ssl_certs")
_VARIABLES = {
    "OPENAI_API_BASE": "api_base",
    "OPENAI_ORGANIZATION": "organization",
    "OPENAI_API_KEY_PATH": "api_key_path",
    "OPENAI_API_TYPE": "api_type",
}
_ENVIRONMENT_READS = ("os.getenv", "os.environ.get", "os.environ")
_BY_HAND = "Take it out, or migrate these calls by hand."


@rule.checks_call
@project_wide
def module_settings(requests: Requests, near: Node) -> Steps:
    found = survey(requests, near)
    for mention in found.named(*SETTINGS):
        node = mention.node
        if mention.owner is None:
            yield Hold(node, f"`{mention.name}` is imported from the 0.x SDK.", f"Write `openai.{mention.name}`.")
        elif not is_target(node):
            yield from _read(requests.tracer, found, mention)
        elif node.is_in("Assign", "target") and len(node.parent.children) == 2 and node.parent.get("value"):
            yield from _assigned(requests.tracer, found, mention, node.parent["value"])
        elif mention.name not in _UNCHANGED:
            yield Hold(node, f"`{mention.name}` is set together with other things.", "Give it a line of its own.")
    for variable, setting in _VARIABLES.items():
        if found.stores(setting):
            continue
        for node in _exports(requests, variable, near):
            yield Hold(node, f"The 0.x SDK is set up through {variable}.", f"Set `openai.{setting}` instead.")


def _exports(requests: Requests, variable: str, near: Node) -> list[Node]:
    workspace = requests.tracer.workspace
    paths = (path for path in workspace.holding(variable, near.module.path) if not workspace.layout.is_test(path))
    keys = (
        node for module in workspace.modules(paths) for node in module.nodes_near(variable) if variable in node.text
    )
    set_keys = (key for key in keys if passed_to(key, "setdefault", "putenv") or is_target(key.parent))
    return [key for key in set_keys if key.string == variable]


def _kinds_at(tracer: Tracer, found: Survey, store: Node) -> set[str]:
    """The kind of server that an address is for: the one chosen beside it, or else anywhere."""
    types = found.stores("api_type")
    beside = [node for node in types if node.parent in store.statement.siblings]
    if not beside and any(node.enclosing("If") for node in types):
        return server_kinds(tracer, types) | {"openai"}
    return server_kinds(tracer, beside or types) or {"openai"}


def _assigned(tracer: Tracer, found: Survey, mention: Mention, value: Node) -> Steps:
    node, name = mention.node, mention.name
    message = f"The 0.x SDK's `{name}`"
    if name == "api_type":
        yield from _server_kind(tracer, found, node, value)
    elif name == "api_base":
        kinds = _kinds_at(tracer, found, node)
        if kinds == {"azure"}:
            yield Rewrite(node, message, [rename(node, "azure_endpoint")], "make it `azure_endpoint`")
        elif kinds == {"openai"}:
            edits = [rename(node, "base_url"), *_with_slash(value)]
            yield Rewrite(node, message, edits, "make it `base_url`, with a trailing slash")
        else:
            yield Hold(
                node, "Azure's address has its own setting now, and this may be either.", "Set `api_type` beside it."
            )
    elif name in _WITHOUT_EFFECT and owns_lines(node.parent) and (value.dotted or value.string):
        yield Rewrite(node, f"`{name}` had no effect", [Removal(node.parent)], "remove it", answers_for_effects=True)
    elif name == "proxy":
        yield from _proxy(tracer, mention, value)
    elif name not in _UNCHANGED:
        yield Hold(node, f"The current SDK has no `openai.{name}`.", _BY_HAND)


def _server_kind(tracer: Tracer, found: Survey, node: Node, value: Node) -> Steps:
    kinds = server_kinds(tracer, [value])
    if "other" in kinds or ("azure" in kinds and not value.string and set(tracer.constants(value)) != {"azure"}):
        yield Hold(node, "This `api_type` may need other settings in the current SDK.", 'Write "openai" or "azure".')
    elif "azure" in kinds:
        for setting in (setting for setting in ("api_key", "api_base") if not found.stores(setting)):
            reason = f"On Azure, the current SDK takes `{setting}` from another environment variable."
            yield Hold(node, reason, f"Set `openai.{setting}`.")
        for store in (*found.stores("api_base"), *found.stores("api_version"), *found.stores("api_type")):
            if _may_change(found, store):
                way_forward = "Set it once, or migrate these calls by hand with a client for each value."
                yield Hold(store, "On Azure, the current SDK reads this setting only once.", way_forward)
    if value.string and "other" not in kinds and value.string not in kinds:
        yield Rewrite(node, "The 0.x SDK's `api_type`", [restring(value, min(kinds))], f"write `{min(kinds)}`")


def _may_change(found: Survey, store: Node) -> bool:
    """Whether a setting may get a second value in one run."""
    rivals = (other for other in found.stores(store.text) if not other.statement.is_same_as(store.statement))
    is_repeated = store.enclosing("For", "While") is not None
    return is_repeated or not all(are_alternatives(store, other) for other in rivals)


def _with_slash(value: Node) -> list[Edit]:
    """The 0.x SDK joined the address and the route with a slash."""
    if (value.string or "").endswith("/"):
        return []
    if value.is_a("SimpleString", "FormattedString"):
        end = value.end - (3 if value.code[-3:] in ('"""', "'''") else 1)
        return [
            Splice(
                value, end, value.end, (Verbatim("/" + value.module.source.text[end : value.end]),), layer=Layer.CONVERT
            )
        ]
    if value.kind == "Subscript" and value["value"].dotted.endswith("environ"):
        return [wrap(value, [], [' + "/"'])]
    quote = next((quote for quote in "\"'" if quote not in value.code), None)
    if quote is None or re.search(r"[\\\r\n#{}!:]", re.sub(r"\w://", "", value.code)):
        return [wrap(value, ["str("], [') + "/"'])]
    return [wrap(value, [Verbatim(f"f{quote}{{")], [Verbatim(f"}}/{quote}")])]


def _proxy(tracer: Tracer, mention: Mention, value: Node) -> Steps:
    node = mention.node
    addresses = {item["key"].string: item["value"] for item in value.children if item.kind == "DictElement"}
    address = addresses.get("https", value)
    if not all(_is_address(tracer, found) for found in tracer.origins(address)):
        yield Hold(node, "The proxy may be a dict, which the current SDK does not take.", "Set HTTPS_PROXY instead.")
        return
    is_sure = is_sure_text(tracer, address) or address.constant is None
    given: list[Part] = [address] if is_sure else [*operand(address), " or None"]
    edit = replace(node.parent, f"{mention.sdk}.http_client = {mention.sdk}.DefaultHttpxClient(proxy=", *given, ")")
    yield Rewrite(node, "The 0.x SDK's `proxy`", [edit], "give it to the HTTP client", answers_for_effects=True)


def _is_address(tracer: Tracer, value: Value) -> bool:
    if isinstance(value, Box) or not isinstance(value, Node):
        return constant(value) is None
    source = value.get("func") or value.get("value")
    is_from_environment = source is not None and any(
        name in _ENVIRONMENT_READS for name in tracer.outside_names(source)
    )
    return is_from_environment or value.kind.endswith("String") or value.constant is None


def _read(tracer: Tracer, found: Survey, mention: Mention) -> Steps:
    node, name = mention.node, mention.name
    is_set = any(_comes_first(store, node) for store in found.stores(name))
    if name == "api_key" and not is_set:
        key: list[Part] = [_getenv(tracer, node), '("OPENAI_API_KEY")']
        edit = loosely(node, node.code, " or ", *key) if found.stores(name) else replace(node, *key)
        yield Rewrite(node, "`api_key` no longer starts out with the environment's key", [edit], "read that too")
    elif name == "api_base" and is_set and _kinds_at(tracer, found, node) == {"azure"}:
        yield Rewrite(node, "The 0.x SDK's `api_base`", [rename(node, "azure_endpoint")], "read `azure_endpoint`")
    elif name not in _UNCHANGED and not (name == "api_type" and is_set and _kinds_at(tracer, found, node) == {"azure"}):
        yield Hold(
            node, f"`openai.{name}` would no longer give the same value.", "Keep the value in a variable of your own."
        )


def _getenv(tracer: Tracer, at: Node) -> Part:
    mentions = at.module.names["os"]
    is_imported = any(node.kind == "ImportAlias" and node.parent.parent.kind == "Module" for node in mentions)
    is_plain = is_imported and all(tracer.outside_names(node) == ["os"] for node in mentions)
    return "os.getenv" if is_plain else Imported("os", "getenv")


def _comes_first(store: Node, read: Node) -> bool:
    statement = store.statement
    if statement.parent.kind == "Module" and frame_of(read).kind != "Module":
        return True
    return any(later.start > statement.start and later.contains(read) for later in statement.siblings)
