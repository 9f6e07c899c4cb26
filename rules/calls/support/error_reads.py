"""Follows a caught error to the code that reads its class, status, wording or body where the two APIs differ."""

import operator
from collections.abc import Callable, Iterator
from enum import Enum
from http import HTTPStatus
from typing import Any

from migrator.rule.calls import is_reported
from migrator.rule.syntax import NOT_CONSTANT, Node, builtin_call, comparison_of, field_read, frame_of, is_tested
from migrator.rule.trace import How, Outside, Tracer, Use, constant, method_call

from .error_wording import may_differ


class Aspect(Enum):
    CLASS = "class"  # the error itself, or its type
    STATUS = "status"
    WORDING = "wording"
    BODY = "body"
    RESPONSE = "response"
    REQUEST = "request"
    HEADERS = "headers"
    REQUEST_ID = "request id"


_BASES = ("APIStatusError", "APIError", "OpenAIError", "InvalidRequestError")  # the last is the 0.x SDK's
NOT_FOUND, BAD_REQUEST = ("NotFoundError", *_BASES), ("BadRequestError", *_BASES)

_STATUS_FIELDS = dict.fromkeys(("status_code", "http_status"), Aspect.STATUS)
_FIELDS = {
    Aspect.CLASS: {
        **_STATUS_FIELDS,
        **dict.fromkeys(("message", "user_message", "_message", "args", "http_body", "__name__"), Aspect.WORDING),
        **dict.fromkeys(("body", "json_body", "error"), Aspect.BODY),
        **dict.fromkeys(("__class__", "__cause__"), Aspect.CLASS),
        "param": Aspect.WORDING,
        "response": Aspect.RESPONSE,
        "request": Aspect.REQUEST,
        "request_id": Aspect.REQUEST_ID,
    },
    Aspect.RESPONSE: {
        **_STATUS_FIELDS,
        "text": Aspect.WORDING,
        "json": Aspect.BODY,
        "request": Aspect.REQUEST,
        "headers": Aspect.HEADERS,
    },
    Aspect.HEADERS: dict.fromkeys(("x-request-id", "X-Request-Id", "X-Request-ID"), Aspect.REQUEST_ID),
    Aspect.BODY: {"error": Aspect.BODY, "message": Aspect.WORDING, "param": Aspect.WORDING, "status": Aspect.STATUS},
}
_SHARED_KEYS = ("code", "type")
_SEARCHES = {"startswith", "endswith", "find", "rfind", "index", "count", "split", "rsplit", "partition", "rpartition"}
_TIDYING = {"lower", "upper", "casefold", "strip", "lstrip", "rstrip", "replace", "decode", "splitlines"}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Equal": operator.eq, "NotEqual": operator.ne, "Is": operator.eq, "IsNot": operator.ne,
    "LessThan": operator.lt, "LessThanEqual": operator.le, "GreaterThan": operator.gt, "GreaterThanEqual": operator.ge,
}  # fmt: skip


def telling_reads(
    tracer: Tracer, error: Node, *, may_be_either: bool, may_be_other: bool
) -> Iterator[tuple[Node, Aspect]]:
    """The error `may_be_either` a 404 or a 400 if its handler takes both, and `may_be_other` if it takes more."""
    parts = [(error, Aspect.WORDING if error.calls("format_exc") else Aspect.CLASS)]
    for part, aspect in parts:
        for use in tracer.walk(part, (), _is_own_message):
            if use.how is How.MOVED:
                continue
            if aspect is Aspect.STATUS:
                tells = may_be_either and _tells_status(tracer, use)
            elif use.within and aspect is not Aspect.REQUEST_ID:
                continue
            elif aspect is Aspect.CLASS:
                tells = may_be_either and _tells_class(tracer, use.node)
            elif aspect is Aspect.WORDING:
                tells = _tells_wording(tracer, use.node, is_about_the_request=not may_be_other)
            elif aspect is Aspect.RESPONSE:
                tells = _tells_response(use.node)
            elif aspect is Aspect.REQUEST:
                tells = _tells_request(use.node)
            elif aspect is Aspect.HEADERS:
                tells = use.node.is_in("Subscript", "value")  # `get` is ready for a header that is missing
            elif aspect is Aspect.REQUEST_ID:
                tells = not is_reported(use.node)
            else:
                tells = _tells_body(use.node)
            if tells:
                yield use.node, aspect
            elif (inner := _part_of(use.node, aspect, error)) and inner not in parts:
                parts.append(inner)


def _is_own_message(node: Node) -> bool:
    """Text that is returned in the program's own words is for a person, and callers take it for any other answer."""
    return node.parent.kind == "Return" and node.is_a("FormattedString", "BinaryOperation")


def _part_of(node: Node, aspect: Aspect, error: Node) -> tuple[Node, Aspect] | None:
    """What the code around an expression makes of it."""
    parent = node.parent
    if aspect is Aspect.STATUS:
        return None
    if (field := field_read(node)) and (inner := _FIELDS.get(aspect, {}).get(field.name)):
        is_method = field.node.is_in("Call", "func")
        return None if field.spelling == "hasattr" else (field.node.parent if is_method else field.node, inner)
    if kind := builtin_call(node, "type"):
        return kind, Aspect.CLASS
    if parent.kind == "FormattedStringExpression":
        return parent.enclosing("FormattedString") or parent, Aspect.WORDING
    if parent.kind == "BinaryOperation" or (aspect is Aspect.WORDING and node.is_in("Subscript", "value")):
        return parent, Aspect.WORDING
    if (called := method_call(node)) and called[0] in (*_TIDYING, *_SEARCHES):
        return called[1], Aspect.WORDING
    if parent.is_in("Call", "args"):
        function = parent.parent["func"].text
        if function in ("str", "repr", "format", "dumps"):
            return parent.parent, Aspect.WORDING
        if function in ("loads", "literal_eval") and frame_of(node) is frame_of(error):
            return parent.parent, Aspect.BODY
    return None


def splits_classes(tracer: Tracer, classes: Node) -> bool:
    """Whether a class, or a tuple of them, takes in just one of the 404 and the 400."""
    names = {name.rpartition(".")[2] for name in _flat(tracer, classes) if isinstance(name, str) and "openai." in name}
    return names.isdisjoint(NOT_FOUND) != names.isdisjoint(BAD_REQUEST)


def _flat(tracer: Tracer, node: Node) -> list[Any]:
    """The constants and outside names that an expression is or, if it is a container, holds."""
    values = tracer.origins_or_items(node)
    return [one.name if isinstance(one, Outside) and constant(one) is not None else constant(one) for one in values]


def _patterns(subject: Node) -> list[Node]:
    cases = subject.parent.all("cases") if subject.is_in("Match", "subject") else []
    return [node for case in cases for node in case["pattern"].walk()]


def _tells_class(tracer: Tracer, error: Node) -> bool:
    if checked := builtin_call(error, "isinstance", "issubclass"):
        return splits_classes(tracer, checked.positional[-1])
    if (field := field_read(error)) and field.name == "__name__" and field.node.role == "slice":
        return True
    if compared := comparison_of(error):
        return splits_classes(tracer, compared.other)
    return any(node.text in (NOT_FOUND[0], BAD_REQUEST[0]) or node.constant in (400, 404) for node in _patterns(error))


def _tells_response(response: Node) -> bool:
    """The error for a failed reply has only a stand-in for an HTTP response."""
    field = field_read(response)
    is_required = field is not None and field.spelling == "attribute"
    return is_required and response.parent.text not in (*_FIELDS[Aspect.RESPONSE], "headers", "request", "get")


def _tells_request(request: Node) -> bool:
    """Its address and body are those of another API, and a failed reply's error has only a stand-in."""
    field = field_read(request)
    return field is not None and field.name in ("url", "content") and not is_reported(request)


def _tells_body(body: Node) -> bool:
    known = (*_SHARED_KEYS, *_FIELDS[Aspect.BODY])
    if field := field_read(body):
        return field.name not in known and not field.node.is_in("Call", "func")
    compared = comparison_of(body)
    return compared is not None and compared.operator in ("In", "NotIn") and compared.other.string not in known


def _tells_wording(tracer: Tracer, text: Node, *, is_about_the_request: bool) -> bool:
    sought, is_pattern = [node for node in _patterns(text) if node.string], False
    compared, called = comparison_of(text), method_call(text)
    if compared:
        sought = [compared.other]
    elif called and called[0] in _SEARCHES:
        sought = called[1].positional[:1]
    elif text.parent.is_in("Call", "args"):
        sought, is_pattern = _regular_expressions(tracer, text.parent.parent), True
    phrases = [phrase for node in sought for phrase in _flat(tracer, node)]
    if compared and (compared.operator not in ("In", "NotIn") or text.role == "left"):
        return any(_equals_on_one_api(one) for one in phrases if isinstance(one, str))
    return any(
        phrase is NOT_CONSTANT
        or (
            isinstance(phrase, str)
            and may_differ(phrase, is_pattern=is_pattern, is_about_the_request=is_about_the_request)
        )
        for phrase in phrases
    )


def _equals_on_one_api(text: str) -> bool:
    if text.endswith("Error"):
        return text in (NOT_FOUND[0], BAD_REQUEST[0])
    return len(text) > 3 and may_differ(text)  # a short word such as "no" stands inside many others


def _regular_expressions(tracer: Tracer, call: Node) -> list[Node]:
    function = call["func"]
    if function.text not in ("search", "match", "fullmatch", "findall", "finditer"):
        return []
    compiled = tracer.origin_nodes(function["value"], "Call") if function.kind == "Attribute" else []
    calls = (maker for maker in (call, *compiled) if maker.positional)
    return [one.positional[0] for one in calls if any(n.startswith("re.") for n in tracer.outside_names(one["func"]))]


def _tells_status(tracer: Tracer, use: Use) -> bool:
    node, parent = use.node, use.node.parent
    if use.within and use.how is How.OPENED:
        return False
    if use.within or use.escapes:
        return True
    if parent.kind == "Comparison" or node.role == "comparator":
        whole = parent if parent.kind == "Comparison" else parent.parent
        answers = [_answer(tracer, whole, node, status) for status in (404, 400)]
        return None in answers or answers[0] != answers[1]
    if parent.kind == "Match":
        return any(one.constant in (400, 404) or one.text in ("BAD_REQUEST", "NOT_FOUND") for one in _patterns(node))
    if parent.kind == "BinaryOperation":
        return not (parent.text == "FloorDivide" and parent["right"].constant == 100)
    return not (is_tested(node) or builtin_call(node, "isinstance"))


def _answer(tracer: Tracer, comparison: Node, status: Node, number: int) -> bool | None:
    """What a comparison gives for one status, if that can be worked out."""
    left, answer = comparison["left"], True
    for target in comparison.all("comparisons"):
        right = target["comparator"]
        lefts, rights = ([number] if side is status else _statuses(tracer, side) for side in (left, right))
        if lefts is None or rights is None:
            return None
        if target.text in ("In", "NotIn"):
            answer &= any(one in rights for one in lefts) == (target.text == "In")
        elif len(lefts) == len(rights) == 1 and (None not in (*lefts, *rights) or target.text[0] not in "LG"):
            answer &= _OPERATORS[target.text](lefts[0], rights[0])
        else:
            return None
        left = right
    return answer


def _statuses(tracer: Tracer, node: Node) -> list[int | None] | None:
    if node.calls("range"):
        bounds = [tracer.only_constant(bound) for bound in node.positional]
        is_known = len(bounds) == 2 and all(isinstance(bound, int) for bound in bounds)
        return [status for status in (400, 404) if bounds[0] <= status < bounds[1]] if is_known else None
    found: list[Any] = [
        HTTPStatus.__members__.get(one.rpartition(".")[2], one) if isinstance(one, str) else one
        for one in _flat(tracer, node)
    ]
    return found if all(one is None or isinstance(one, int) for one in found) else None
