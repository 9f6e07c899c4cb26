import re

from msgspec import structs

from migrator.rule import Converts, Example, Follow, Keep, Read, Request, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.calls import annotations_at, first_change, is_displayed, result_uses, uses_as
from migrator.rule.edit import Edit, Imported, call, pass_through, replace, settle
from migrator.rule.spec import DICT_DUMPS, DUMPS, USAGE_NAMES
from migrator.rule.syntax import NOT_CONSTANT, Node, awaited, builtin_call, field_read
from migrator.rule.trace import How, Tracer

from ..mocks.support.survey import survey_for

rule = Rule(
    "RM316",
    "whole-result",
    "The result is shown, dumped or asked for its type",
    """
    A result that is only printed or logged, whole or as a dump, stays as it is and looks like a Response from now on.
    A test of its type gives the same answer as before. A dump that is only read by key goes, and the keys become reads
    of the Response.

    Any other dump, or text made of the result, may leave the program. There the generated `to_chat_completion` builds a
    real `ChatCompletion`, whose `id` starts with `resp_` and whose `system_fingerprint` is None. It does the same at
    the call where the code that reads the result may also get another provider's, or that of a call which stays.

    The call is held where that would not do: with `parse`, `functions=`, log probabilities, a web search or a forced
    tool, and if the code changes the result, reads the fingerprint or mentions `chatcmpl`, or a test mocks the call.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(completion.model_dump()["choices"][0]["message"]["content"])
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        print(completion.output_text)
        """,
    ),
)

# A Response is an instance of one of these just if a completion was.
_NEITHER = (
    "dict", "bytes", "str", "list", "tuple", "typing.Dict", "typing.Mapping", "collections.abc.Mapping",
    "openai.Stream", "openai.AsyncStream",
)  # fmt: skip
_BOTH = ("pydantic.BaseModel", "openai.BaseModel")
_COMPLETION = ("openai.types.chat.ChatCompletion", "openai.types.chat.chat_completion.ChatCompletion")
_FORMATTERS = ("str", "repr", "format", "json.dumps", "pprint.pformat")
# Every kind of dump has these, with the value that the attribute has.
_PLAIN_KEYS = ("id", "model", "created", "choices", "finish_reason", "message", "role", "content", "usage")
_COUNTS = tuple(name for name in USAGE_NAMES if not name.endswith("_details"))
_ADD_TO_THE_CHOICE = ("logprobs", "web_search_options")
_MOST_STEPS = 5


@rule.uses(Shape.COMPLETION)
def beside_another_result(read: Read) -> Steps:
    """Only the bridge may hand a rebuilt result to code that we cannot read."""
    request, node = read.request, read.node
    is_plain = request.streams is False and not (request.site.route or request.is_pending)
    if read.stays_chat and node is awaited(request.node) and is_plain and Trait.DICT_LIKE not in read.traits:
        message = "The code that reads this result also reads one that keeps Chat's shape"
        leaves = any(use.escapes for use in read.tracer.uses(node))
        if request.settings.adapters and not leaves and _can_be_rebuilt(read, lacking="_request_id"):
            around_any_check = structs.replace(pass_through("to_chat_completion", node), order=1)
            yield Rewrite(node, message, [around_any_check], "rebuild it here")
            yield Converts(node)


@rule.uses(Shape.COMPLETION)
def as_text(read: Read) -> Steps:
    node = read.base
    is_unread = node.parent.kind == "Expr" and (node.kind != "Name" or not node.module.source.is_notebook)
    if Trait.DICT_LIKE in read.traits or is_unread:
        return
    if _is_shown(read.tracer, node):
        yield _looks_different(node)
    elif _text_of(read.tracer, node):
        yield from _rebuilt(read, pass_through("to_chat_completion", node))


@rule.uses(Shape.COMPLETION)
def type_test(read: Read) -> Steps:
    request, test = read.request, builtin_call(read.base, "isinstance")
    if test is None or Trait.DICT_LIKE in read.traits or request.streams is not False:
        return
    asked = test.positional[-1]
    classes = asked.children if asked.kind == "Tuple" else [asked]
    names = [name for one in classes for name in read.tracer.outside_names(one) or [""]]
    if all(name in _NEITHER for name in names) and _is_read_by_key(request):
        # Those reads would have crashed, so they are in the branch for a dict.
        if read.base.kind == "Name" and not _is_mocked(request) and (edits := settle(test, False)):
            yield Rewrite(test, "This is never true", edits, "take out the test")
    elif all(name in (*_NEITHER, *_BOTH) for name in names):
        if not {"str", "list", "tuple"}.issuperset(names):  # harmless whatever else gets here
            yield Keep()
    elif all(name in _COMPLETION for name in names) and not _is_mocked(request):
        edit = replace(asked, Imported("openai.types.responses", "Response"))
        yield Rewrite(test, "A Response is no `ChatCompletion`", [edit], "ask for `Response`")


@rule.reads(Shape.COMPLETION, *DUMPS)
def dump(read: Read) -> Steps:
    made = read.node.parent
    if not read.node.is_in("Call", "func"):
        return
    is_partial = any(one.text in ("include", "exclude") or one.mark for one in made.all("args"))
    if made.parent.kind == "Expr" and not made.module.source.is_notebook:
        yield Keep()  # tutorials leave these in, to look at in an editor's console
    elif Trait.DICT_LIKE in read.traits or read.request.parses or _is_mocked(read.request):
        return
    elif not is_partial and _ends_up_shown(read.tracer, made):
        yield _looks_different(made)
    elif read.name in DICT_DUMPS and not read.stays_chat and _has_only_plain_reads(read.tracer, made):
        yield Rewrite(made, "The dump is only read by key", [replace(made, read.base)], "read the Response itself")
        yield Follow(made, Shape.COMPLETION, same_as=read.base, can_convert=True, is_dumped=True)
    else:
        yield from _rebuilt(read, read.becomes(*call("to_chat_completion", read.base), f".{read.name}"))


def _looks_different(node: Node) -> Rewrite:
    return Rewrite(node, "The result is shown whole, and will look like a Response", [], "leave it as it is")


def _is_shown(tracer: Tracer, node: Node, depth: int = 0) -> bool:
    """Whether the code around an expression shows it or its type, and does nothing else with it."""
    if kind := builtin_call(node, "type"):
        is_named = kind.parent.kind == "Attribute" and kind.parent.text == "__name__"
        return _ends_up_shown(tracer, kind.parent if is_named else kind, depth + 1)
    if text := _text_of(tracer, node):
        return _ends_up_shown(tracer, text, depth + 1)
    return is_displayed(tracer, node) and not node.parent.mark and not any(map(_picks_fields, node.statement.strings))


def _ends_up_shown(tracer: Tracer, made: Node, depth: int = 0) -> bool:
    uses = (use for use in tracer.uses(made) if use.how is not How.MOVED)
    return depth < _MOST_STEPS and all(use.how is How.USED and _is_shown(tracer, use.node, depth) for use in uses)


def _text_of(tracer: Tracer, node: Node) -> Node | None:
    """The expression that formats a whole value, if that is what the code around it does."""
    parent = node.parent
    if parent.kind == "FormattedStringExpression":
        return parent.enclosing("FormattedString")
    if parent.kind == "BinaryOperation" and parent.text in ("Add", "Modulo"):
        return parent if _is_plain_template(parent["left"]) else None
    if not parent.is_in("Call", "args") or parent.mark:
        return None
    made, function = parent.parent, parent.parent["func"]
    if function.kind == "Attribute" and function.text == "format":
        return made if _is_plain_template(function["value"]) else None
    encoder = made.keyword("default") or made.keyword("cls")
    names = tracer.outside_names(function)
    is_formatter = bool(names) and all(name in _FORMATTERS for name in names)
    return made if is_formatter and (encoder is None or encoder.dotted == "str") else None


def _is_plain_template(node: Node) -> bool:
    return node.string is not None and not _picks_fields(node.string)


def _picks_fields(template: str) -> bool:
    """As `%(usage)s` and `{0.usage}` do."""
    return bool(re.search(r"%\(|\{\w*[.\[]", template))


def _has_only_plain_reads(tracer: Tracer, dump: Node) -> bool:
    places = [use.node for use, _ in uses_as(tracer, dump, Shape.COMPLETION) if not use.within]
    if dump.all("args") or any(annotations_at(place) for place in places):
        return False
    is_plain = all(field.name in (*_PLAIN_KEYS, *_COUNTS) for field in map(field_read, places) if field)
    return is_plain and not first_change(tracer, dump, Shape.COMPLETION) and not _counts_on_the_id(tracer, dump)


def _rebuilt(read: Read, edit: Edit) -> Steps:
    if _can_be_rebuilt(read):
        yield Rewrite(read.node, "The result leaves the program in Chat's shape", [edit], "rebuild it here")


def _can_be_rebuilt(read: Read, *, lacking: str = "") -> bool:
    request, tracer = read.request, read.tracer
    if Trait.FUNCTIONS in read.traits or _is_mocked(request) or not may_leave_rebuilt(request, read.base):
        return False
    fields = (field_read(use.node) for use, _ in result_uses(request))
    is_changed = first_change(tracer, request.node, Shape.RAW if request.site.accessor else Shape.COMPLETION)
    return not is_changed and not any(field and field.name in ("system_fingerprint", lacking) for field in fields)


def may_leave_rebuilt(request: Request, near: Node) -> bool:
    """Whether a rebuilt result or chunk has all that a reader outside the program may look for."""
    has_more = request.parses or request.entries.named(*_ADD_TO_THE_CHOICE)
    may_force_a_tool = NOT_CONSTANT in request.literals("tool_choice")
    return not (has_more or may_force_a_tool or _counts_on_the_id(request.tracer, near))


def _counts_on_the_id(tracer: Tracer, near: Node) -> bool:
    """An id cannot be followed through a dump, so any mention of Chat's prefix outside the tests counts."""
    return not all(map(tracer.workspace.layout.is_test, tracer.workspace.holding("chatcmpl", near.module.path)))


def _is_read_by_key(request: Request) -> bool:
    fields = (field_read(use.node) for use, source in result_uses(request) if not (use.within or source.dump))
    return any(field and field.spelling in ("key", "get") for field in fields)


def _is_mocked(request: Request) -> bool:
    return bool(survey_for(request).mocks[request])
