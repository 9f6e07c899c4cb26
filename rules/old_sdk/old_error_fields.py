from migrator.rule import Example, Hold, Rewrite, Rule, Steps
from migrator.rule.calls import Requests
from migrator.rule.edit import Edit, Part, replace
from migrator.rule.syntax import Field, Node, field_read
from migrator.rule.trace import Unknown

from .support.handlers import classes_in, may_see_stream_fail
from .support.survey import project_wide, survey

rule = Rule(
    "RM126",
    "old-error-fields",
    "An attribute of a 0.x error",
    """
    `http_status` is `status_code`, `user_message` is `message`, and the headers and the body are on `response`.
    Only errors with an HTTP status have all of these, so a wider handler asks with `getattr`. The wording
    differs: a message now starts with the status, and holds the server's whole answer.
    """,
    Example(
        """
        import openai

        try:
            openai.ChatCompletion.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        except openai.error.RateLimitError as error:
            print(error.http_status, error.headers.get("retry-after"))
        """,
        """
        try:
            require_success(
                openai.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
            )
        except openai.RateLimitError as error:
            print(error.status_code, error.response.headers.get("retry-after"))
        """,
        options="--upgrade-sdk",
    ),
)

_WITH_STATUS = {
    "APIError", "AuthenticationError", "InvalidRequestError", "PermissionError", "RateLimitError",
    "ServiceUnavailableError", "TryAgain",
}  # fmt: skip
_OF_THE_RESPONSE = {"headers": "response.headers", "http_body": "response.text", "json_body": "response.json()"}
_PLAIN = {"http_status": "status_code", "code": "code", "param": "param", "request_id": "request_id"}
_MESSAGES = ("user_message", "_message")
_TELLING = ("http_status", "http_body", "json_body", "user_message")
_OLD = {*_OF_THE_RESPONSE, *_PLAIN, *_MESSAGES, "error", "organization", "should_retry"}


@rule.checks_call
@project_wide
def error_fields(requests: Requests, near: Node) -> Steps:
    tracer, modules = requests.tracer, survey(requests, near).modules
    reads: dict[Field, tuple[Node, bool]] = {}  # each with the error, and whether that surely has a status
    for handler in (node for module in modules for node in module.nodes if node.kind == "ExceptHandler"):
        caught = classes_in(tracer, handler.get("type")) - {""}
        names = _OLD if caught - {"Exception"} else _TELLING
        has_status = caught <= _WITH_STATUS and not (
            "APIError" in caught and may_see_stream_fail(requests, handler.parent)
        )
        for use in (use for name in handler.all("name") if caught for use in tracer.uses(name) if not use.within):
            if (found := field_read(use.node)) and found.name in names:
                reads[found] = use.node, reads.get(found, (None, True))[1] and has_status
    for found, (error, has_status) in reads.items():
        edit = _restated(found, error, has_status=has_status)
        if edit is None:
            yield Hold(
                found.node, f"The error's `{found.name}` has no safe form here.", "Read it in a narrower handler."
            )
        elif found.name not in _PLAIN.values() or not has_status:
            yield Rewrite(found.node, f"The 0.x error's `{found.name}`", [edit], "read what the current SDK has")
    claimed = {found.node for found in reads}
    for node in (node for module in modules for name in _TELLING for node in module.attributes[name]):
        if node not in claimed and any(isinstance(value, Unknown) for value in tracer.origins(node["value"])):
            yield Hold(node, f"This may read `{node.text}` from a 0.x error.", "Read it in the handler itself.")


def _restated(found: Field, error: Node, *, has_status: bool) -> Edit | None:
    node, name = found.node, found.name
    if name == "error" and (inner := field_read(node)) and inner.name in ("code", "param", "type", "message"):
        node, name = inner.node, "user_message" if inner.name == "message" else inner.name
    elif found.spelling == "hasattr":
        return replace(node, "hasattr(", error, f', "{_PLAIN[name]}")') if name in _PLAIN else None
    if name in _MESSAGES:
        return replace(node, error, ".message") if has_status else replace(node, "str(", error, ")")
    if name in _OF_THE_RESPONSE:
        return replace(node, error, f".{_OF_THE_RESPONSE[name]}") if has_status else None
    if name not in (*_PLAIN, "type"):
        return None
    new = _PLAIN.get(name, name)
    default: Part = found.default or "None"
    return (
        replace(node, error, f".{new}")
        if has_status
        else replace(node, "getattr(", error, f', "{new}", ', default, ")")
    )
