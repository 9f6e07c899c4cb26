from collections.abc import Hashable, Iterator

from migrator.rule import Example, Hold, Request, Rewrite, Rule, Steps
from migrator.rule.calls import Api, Requests, is_reported
from migrator.rule.edit import Adapter, Edit, nest, wrap
from migrator.rule.syntax import FUNCTIONS, Node, Role, answer_of, comparison_of, field_read, terms, variable_of
from migrator.rule.trace import (
    ITEM,
    Handler,
    How,
    Instance,
    Tracer,
    handlers_of,
    lookup,
    may_have_effect,
    unnamed_reads,
)

from .bridge import fits_the_bridge
from .support.error_reads import BAD_REQUEST, NOT_FOUND, Aspect, splits_classes, telling_reads
from .support.error_wording import OVERFLOW_PHRASE, UNKNOWN_MODEL, UNKNOWN_MODEL_CODE, may_differ, means_overflow

rule = Rule(
    "RM114",
    "error-handler",
    "A handler relies on an error that Responses reports in another way",
    """
    An unknown model is a `NotFoundError` (404) on Chat and a `BadRequestError` (400) on Responses. Where a handler
    can tell, the call goes under the generated `unknown_model_as_404`, or is held if it is not in a simple statement
    or the head of a `for`.

    An input that is too long has other wording, and Azure's content filter has another body. A plain test such as
    `"maximum context length" in str(error)` is made to look for the new words too. A call is held if code reads those
    in any other way, wherever it stands: in a caller, a retry decorator, a context manager or a framework's handler.

    Both APIs give the same `code`: `model_not_found`, `context_length_exceeded` and `content_filter`. Catch
    `APIStatusError` and test that. Code that only prints, logs or raises the error itself holds nothing.
    """,
    Example(
        """
        import openai

        try:
            client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        except openai.BadRequestError as error:
            print(error.body["innererror"])
        """,
    ),
)

_UNKNOWN_MODEL = "An unknown model is a 404 (`NotFoundError`) on Chat and a 400 (`BadRequestError`) on Responses"
_REASONS = {
    Aspect.CLASS: f"{_UNKNOWN_MODEL}, and this tells them apart.",
    Aspect.STATUS: f"{_UNKNOWN_MODEL}, and this depends on the status.",
    Aspect.WORDING: "This depends on an error's wording, which differs on Responses.",
    Aspect.RESPONSE: "This reads a part of an error's HTTP response that a failed reply does not have.",
    Aspect.REQUEST: "This reads the address or body of the request that failed, which differ on Responses.",
    Aspect.HEADERS: "This needs a header that the error for a failed reply does not have.",
    Aspect.REQUEST_ID: "This keeps a request id, which the error for a failed reply does not have.",
    Aspect.BODY: "This reads a part of an error's body that differs on Responses.",
}
_WAY_FORWARD = (
    'Catch `APIStatusError` and test its `code`, which both APIs share: "model_not_found", '
    '"context_length_exceeded" or "content_filter".'
)
_FRAMEWORK_HOOKS = ("errorhandler", "exception_handler")
_RESTORED = (Aspect.CLASS, Aspect.STATUS)
_RAISES = "raises"


@rule.checks_call
def handlers_cannot_tell(request: Request) -> Steps:
    for node, aspect in request.requests.once(_differences, request):
        if aspect is Aspect.WORDING and _widened(request.tracer, node) is not None:
            continue
        if aspect not in _RESTORED or _restoration(request) is None:
            yield Hold(node, _REASONS[aspect], _WAY_FORWARD)


@rule.rewrites_call
def handlers_get_the_same(request: Request) -> Steps:
    differences = request.requests.once(_differences, request)
    for node, aspect in differences:
        if aspect is Aspect.WORDING and (edits := _widened(request.tracer, node)):
            yield Rewrite(node, "Responses has other words for an input that is too long", edits, "look for those too")
    if any(aspect in _RESTORED for _, aspect in differences) and (edit := _restoration(request)):
        message = "A handler expects Chat's 404 for an unknown model"
        yield Rewrite(request.node, message, [edit], "raise it with the generated `unknown_model_as_404`")


@rule.bridges_call
def handlers_behind_the_bridge(request: Request) -> Steps:
    if fits_the_bridge(request) or request.site.api is Api.OLD_CHAT:
        yield from handlers_get_the_same(request)


def _widened(tracer: Tracer, text: Node) -> list[Edit] | None:
    """The edits that make a search for Chat's wording of an overflow find either API's. None for any other read."""
    compared = comparison_of(text)
    if compared is None or compared.operator not in ("In", "NotIn") or text.role != "comparator":
        return None
    test, is_negated = compared.node, compared.operator == "NotIn"
    operator, whole = "And" if is_negated else "Or", compared.node
    while whole.parent.kind == "BooleanOperation" and whole.parent.text == operator:
        whole = whole.parent
    beside = (comparison_of(term["left"]) for term in terms(whole, operator) if term.kind == "Comparison")
    tests = [one for one in beside if one and one.operator == compared.operator and one.other.is_same_as(text)]
    is_lowered = any(node.mentions("lower", "casefold") for node in (text, *tracer.origin_nodes(text, "Call")))
    of_chat = [one.node for one in tests if means_overflow(one.node["left"].string or "", is_lowered=is_lowered)]
    of_responses = [one.node for one in tests if one.node["left"].string == OVERFLOW_PHRASE]
    if not of_chat or test not in (*of_chat, *of_responses) or may_have_effect(tracer, text):
        return None
    if of_responses or test is not of_chat[-1]:
        return []
    added = f' and "{OVERFLOW_PHRASE}" not in ' if is_negated else f' or "{OVERFLOW_PHRASE}" in '
    needs_parentheses = (
        test.lo == test.start and whole is test and test.parent.is_a("BooleanOperation", "UnaryOperation")
    )
    opening, closing = ("(", ")") if needs_parentheses else ("", "")
    return [wrap(test, [opening], [added, text, closing])]


def _restoration(request: Request) -> Edit | None:
    """None unless the request is sent while a simple statement or a loop runs."""
    call, statement = request.node, request.node.statement
    if request.site.call is None:
        return None
    is_deferred = any(one.is_a("Lambda", "GeneratorExp") for one in call.ancestors() if statement.contains(one))
    if (statement.get("body") and not _only_loops_over(request)) or statement.kind == "Match":
        return None
    if is_deferred or request.is_pending:
        return None
    if request.site.route or request.method == "stream" or request.site.accessor == "with_streaming_response":
        return None
    return nest([statement], "with ", Adapter("unknown_model_as_404"), "()")


def _only_loops_over(request: Request) -> bool:
    """Whether the call is in the head of a loop, whose body has no call that is meant to get Responses' errors."""
    loop, others = request.node.statement, request.requests.starting_in(request.node.module)
    return loop.kind == "For" and not any(one.site.api is Api.RESPONSES and loop.contains(one.node) for one in others)


def _differences(requests: Requests, request: Request) -> Iterator[tuple[Node, Aspect]]:
    handlers = [*request.handlers, *_where_it_is_called(request)]
    if not request.tracer.in_tests(request.node):  # a test that makes the call fail has a mock, which moves with it
        handlers = [handler for handler in handlers if not request.tracer.in_tests(handler.node)]
    if any(not handler.is_readable for handler in handlers):
        handlers += requests.remember(_registered_handlers, request.node)
    is_wrapped = False
    for handler in handlers:
        if _is_shadowed(handler, handlers):
            continue
        if _catches(handler, NOT_FOUND) or _catches(handler, BAD_REQUEST) or (is_wrapped and _is_foreign(handler)):
            yield from requests.once(_reads, handler)
            is_wrapped = is_wrapped or any(node.is_in("Raise", "exc") for node in handler.node.walk())
    yield from ((node, Aspect.CLASS) for node in _splitting_handlers(request, handlers))


def _where_it_is_called(request: Request) -> Iterator[Handler]:
    """The handlers of a method that is kept as a value, perhaps decorated as in `create = retry(...)(method)`."""
    if request.site.call is not None:
        return
    tracer = request.tracer
    uses = [use for use in tracer.uses(request.site.method) if not use.within]
    wrappers = [
        use.node.parent.parent for use in uses if use.node.parent.is_in("Call", "args") and use.how is not How.MOVED
    ]
    for wrapper in wrappers:
        makers = [wrapper["func"], *tracer.origin_nodes(wrapper["func"], "Call")]
        mentions = (node for maker in makers for node in maker.walk() if node.is_a("Name", "Attribute"))
        if named := {name for node in mentions for name in tracer.outside_names(node) if name.startswith("openai.")}:
            yield Handler(wrapper, frozenset(named))
        uses += [use for use in tracer.uses(wrapper) if not use.within]
    for use in (use for use in uses if use.node.is_in("Call", "func")):
        yield from handlers_of(tracer, use.node.parent)


def _catches(handler: Handler, lineage: tuple[str, ...]) -> bool:
    """Other libraries have errors of the same names. The 0.x SDK's `APIError` was for server errors alone."""
    own = frozenset(name for name in handler.caught if name.startswith("openai.") or "." not in name)
    return handler._replace(caught=own - {"openai.error.APIError"}).catches(lineage)


def _is_shadowed(handler: Handler, handlers: list[Handler]) -> bool:
    """Whether an earlier clause of the same `try` takes both the 404 and the 400."""
    clauses = (one for one in handlers if one.is_readable and one.node.parent is handler.node.parent)
    earlier = [one for one in clauses if one.node.start < handler.node.start]
    return any(_catches(one, NOT_FOUND) and _catches(one, BAD_REQUEST) for one in earlier)


def _is_foreign(handler: Handler) -> bool:
    """Whether it may catch what another handler raises in the error's place, with the error's wording in it."""
    return handler.is_readable and not any("." in name for name in handler.caught)


def _registered_handlers(requests: Requests, near: Node) -> list[Handler]:
    """The decorators by which a web framework is told what to do with an error."""
    tracer = requests.tracer
    signs = [(name, rf"@[\w.]+{name}\(") for name in _FRAMEWORK_HOOKS]
    modules = tracer.workspace.modules(tracer.workspace.showing(signs, near.module.path))
    nodes = (node for module in modules for node in module.nodes_near("|".join(_FRAMEWORK_HOOKS)))
    decorators = (node for node in nodes if node.role == "decorators")
    return [
        Handler(node, frozenset(name for given in node.positional for name in tracer.outside_names(given)))
        for node in decorators
        if node.kind == "Call" and node["func"].text.endswith(_FRAMEWORK_HOOKS)
    ]


def _reads(requests: Requests, handler: Handler) -> Iterator[tuple[Node, Aspect]]:
    tracer = requests.tracer
    may_be_either = _catches(handler, NOT_FOUND) and _catches(handler, BAD_REQUEST)
    may_be_other = _is_foreign(handler) or _catches(handler, ("APIStatusError", "APIError", "OpenAIError"))
    for error in errors_given_to(tracer, handler.node):
        yield from telling_reads(tracer, error, may_be_either=may_be_either, may_be_other=may_be_other)
    for call in _calls_in_decorator(handler.node):
        if call["func"].text.endswith("exception_message"):  # tenacity's
            phrases = (tracer.only_constant(argument["value"]) for argument in call.all("args"))
            if any(not isinstance(phrase, str) or may_differ(phrase, is_pattern=True) for phrase in phrases):
                yield call, Aspect.WORDING


def _calls_in_decorator(node: Node) -> list[Node]:
    return [part for part in node.walk() if part.kind == "Call"] if node.role == "decorators" else []


def errors_given_to(tracer: Tracer, handler: Node) -> Iterator[Node]:
    """The expressions and parameters by which a handler gets the error."""
    if handler.kind == "ExceptHandler":
        yield from handler.all("name")
        yield from unnamed_reads(tracer, handler)
    elif handler.is_in("WithItem", "item"):
        for manager in (value for value in tracer.origins(handler) if isinstance(value, Instance)):
            for method in (*lookup(tracer, manager.cls, "__exit__"), *lookup(tracer, manager.cls, "__aexit__")):
                yield from method.all("params")[1:3]
    elif handler.kind == "Call" and handler["func"].text.endswith(_FRAMEWORK_HOOKS):
        yield from handler.parent.all("params")[-1:]
    elif handler.role == "decorators":
        given = (node for call in _calls_in_decorator(handler) for node in call.all("args"))
        for argument in given:
            for callback in tracer.origin_nodes(argument["value"], *FUNCTIONS):
                yield from callback.all("params")[:1]
                yield from (node for node in callback.walk() if node.calls("exception"))
    elif handler.calls("exception"):  # a future's
        yield handler
    elif handler.parent.is_in("Call", "args") and (gather := handler.parent.parent).keyword("return_exceptions"):
        yield from (use.node for use in tracer.uses(gather, (ITEM,)) if not use.within)


def _splitting_handlers(request: Request, handlers: list[Handler]) -> Iterator[Node]:
    """Those that do one thing for an unknown model on Chat, and another on Responses."""
    one_sided = [one for one in handlers if _catches(one, NOT_FOUND) != _catches(one, BAD_REQUEST)]
    exemptions = [
        call
        for handler in handlers
        for call in _calls_in_decorator(handler.node)
        if call["func"].text in ("retry_if_not_exception_type", "retry_unless_exception_type")
        if any(splits_classes(request.tracer, classes) for classes in call.positional)
    ]
    if not one_sided and not exemptions:
        return
    outcomes = _Outcomes(request.tracer, handlers)
    yield from exemptions
    for handler in one_sided:
        if not handler.is_readable or outcomes.of(handler.node.parent, NOT_FOUND) != outcomes.of(
            handler.node.parent, BAD_REQUEST
        ):
            yield handler.node


class _Outcomes:
    """What each `try` does about an unknown model, apart from showing it."""

    def __init__(self, tracer: Tracer, handlers: list[Handler]) -> None:
        self._tracer, self._handlers = tracer, handlers

    def of(self, attempt: Node, lineage: tuple[str, ...]) -> Hashable:
        for handler in self._handlers:
            if handler.is_readable and handler.node.parent is attempt and _catches(handler, lineage):
                return self._run(handler.node.all("body"), handler.node)
        return _RAISES

    def _run(self, block: list[Node], clause: Node) -> Hashable:
        """None if control runs off the end. A statement that does more than show the error stands for itself."""
        for statement in block:
            if statement.kind == "If":
                answer = answer_of(statement["test"], self._answer)
                roles: tuple[Role, ...] = ("body", "orelse") if answer is None else ("body" if answer else "orelse",)
                outcomes = {self._run(statement.all(role), clause) for role in roles}
                if outcomes != {None}:
                    return outcomes.pop() if len(outcomes) == 1 else statement
            elif statement.kind == "Raise":
                return self._raised(statement, clause)
            elif statement.is_a("Return", "Continue", "Break"):
                values = [
                    value.constant if value.constant in (None, "", False) else value for value in statement.children
                ]
                return statement.kind, *(value for value in values if value is not None)
            elif not (statement.kind == "Pass" or is_reported(statement) or _is_scratch(statement, clause)):
                return statement
        return None

    def _raised(self, statement: Node, clause: Node) -> Hashable:
        """The class of a new error counts only if another handler names classes."""
        raised = statement.get("exc")
        others = (one for one in self._handlers if one.is_readable and one.node.parent is not clause.parent)
        if (
            raised
            and raised.kind == "Call"
            and any(one.caught - {"Exception", "BaseException"} or not one.caught for one in others)
        ):
            return _RAISES, raised["func"].text
        return _RAISES

    def _answer(self, test: Node) -> bool | None:
        """What a test of the error's `code` or wording gives for an unknown model."""
        compared = comparison_of(test["left"]) if test.kind == "Comparison" else None
        if compared is None or compared.operator not in ("Equal", "NotEqual", "In", "NotIn"):
            return None
        is_positive, phrase = compared.operator in ("Equal", "In"), test["left"].string
        if self._is_code(test["left"]) and compared.other.strings:
            return (UNKNOWN_MODEL_CODE in compared.other.strings) == is_positive
        if phrase and compared.operator in ("In", "NotIn") and self._is_text(compared.other):
            return (phrase.lower() in UNKNOWN_MODEL[0].lower()) == is_positive
        return None

    def _is_code(self, node: Node) -> bool:
        reads = [node, *(value for value in self._tracer.origins(node) if isinstance(value, Node))]
        return any((found := field_read(part)) and found.name == "code" for read in reads for part in read.walk())

    def _is_text(self, node: Node) -> bool:
        clause = node.enclosing("ExceptHandler")
        reads = [node, *(value for value in self._tracer.origins(node) if isinstance(value, Node))]
        return clause is not None and any(read.mentions(name.text) for read in reads for name in clause.all("name"))


def _is_scratch(statement: Node, clause: Node) -> bool:
    """Whether a statement sets a variable from the error, which only the handler itself reads."""
    if statement.kind != "Assign" or not statement["value"].mentions(*(name.text for name in clause.all("name"))):
        return False
    targets = statement.all("target")
    return all(one.kind == "Name" and all(map(clause.contains, variable_of(one).reached_by(one))) for one in targets)
