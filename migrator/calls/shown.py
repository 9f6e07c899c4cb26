"""Whether a reply's text is only shown: printed, logged, displayed or sent back to the model.

Such text may hold commentary, and may be empty where Chat gave None. Whatever is not known here to show it may tell.
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from migrator.calls.entries import call_entries
from migrator.calls.request import Request, Requests
from migrator.syntax.contexts import builtin_call, is_negation, none_test
from migrator.syntax.module import Module
from migrator.syntax.scopes import is_target
from migrator.syntax.tree import Node
from migrator.trace.provenance import library_of
from migrator.trace.solver import remembered
from migrator.trace.tracer import Tracer
from migrator.trace.values import How, Instance, Use
from migrator.trace.writes import giver, method_call, writes_through

_LOG_LEVELS = {"debug", "info", "success", "warning", "warn", "error", "exception", "critical", "log"}
# By library, the functions and methods that show their arguments to a person.
_DISPLAYS = {
    "print": {"print"},
    "display": {"display"},  # a notebook has it without an import
    "sys": {"write", "flush"},
    "pprint": {"pprint", "pp"},
    "logging": _LOG_LEVELS,
    "loguru": _LOG_LEVELS,
    "structlog": _LOG_LEVELS,
    "click": {"echo", "secho"},
    "typer": {"echo", "secho"},
    "termcolor": {"cprint"},
    "rich": {"print", "log", "pprint", "update"},
    "tqdm": {"write"},
    "IPython": {"display", "display_markdown", "update_display"},
    "streamlit": {
        "write", "write_stream", "markdown", "text", "code", "caption", "title", "header", "subheader", "toast",
        *_LOG_LEVELS,
    },
}  # fmt: skip
_PAGES = {
    "flask": {"jsonify", "abort", "flash"},
    "quart": {"jsonify", "abort", "flash"},
    "fastapi": {"HTTPException", "JSONResponse"},
    "starlette": {"HTTPException", "JSONResponse"},
    "django": {"JsonResponse", "HttpResponse"},
    "gradio": {"Error", "Warning"},
}
_REPORTERS = {
    *(_LOG_LEVELS - {"success"}), "print", "pprint", "print_exc", "print_exception", "echo", "secho", "write",
    "markdown", "toast", "capture_exception", "record_exception", "reply", "reply_text", "send_message", "say",
}  # fmt: skip
# Those that only dress text up.
_FORMATTERS = {
    "str": {"str"},
    "format": {"format"},
    "textwrap": {"dedent", "fill", "indent", "shorten"},
    "click": {"style"},
    "typer": {"style"},
    "termcolor": {"colored"},
    "rich": {"Markdown", "Panel", "Text"},
    "IPython": {"Markdown", "HTML"},
}
_TRIMMING_METHODS = {
    "strip", "lstrip", "rstrip", "removeprefix", "removesuffix", "replace", "lower", "upper", "title", "capitalize",
}  # fmt: skip
_TO_STDOUT = ("print", "write", "pprint", "pp", "echo", "secho", "cprint")
_MOST_STEPS = 100


def is_only_shown(request: Request, text: Node, *, is_error: bool = False) -> bool:
    """An error is also shown if a web framework tells the client of it."""
    texts = [text]
    for current in texts:
        for use in request.tracer.uses_where(_IsLookedAt(_IsInput(request.requests)), current):
            if is_error and _is_answered_with(request.tracer, use.node):
                continue
            if use.how is not How.USED and use.within:
                return False
            if not use.within and _decides_what_is_shown(request.tracer, use.node):
                continue
            made = None if use.escapes else _dressed_up(request.tracer, use)
            if made is None or len(texts) > _MOST_STEPS:
                return False
            if made not in texts:
                texts.append(made)
    return True


def is_sent(request: Request, text: Node) -> bool:
    return any(request.tracer.uses_where(_IsInput(request.requests), text))


class _IsInput(Struct, frozen=True):
    requests: Requests

    def __call__(self, tracer: Tracer, use: Use) -> bool:
        argument = use.node.parent
        keyword = next(iter(use.within), "") if argument.mark == "**" else argument.text
        is_input = argument.is_in("Call", "args") and (keyword in ("messages", "input") or not isinstance(keyword, str))
        return is_input and self.requests.at(argument.parent) is not None


class _IsLookedAt(Struct, frozen=True):
    is_input: _IsInput

    def __call__(self, tracer: Tracer, use: Use) -> bool:
        return not (_passes_by(use) or self.is_input(tracer, use) or is_displayed(tracer, use.node))


def is_displayed(tracer: Tracer, node: Node) -> bool:
    if node.parent.kind == "Expr":  # unread, or what a notebook's cell shows
        return True
    return node.parent.is_in("Call", "args") and _displays(tracer, node.parent.parent)


def _is_answered_with(tracer: Tracer, node: Node) -> bool:
    return node.parent.is_in("Call", "args") and _is_one_of(tracer, node.parent.parent, _PAGES)


def only_shows(tracer: Tracer, statement: Node) -> bool:
    """Whether a statement does no more than show something, or add it to a list or a text."""
    if statement.kind == "If":
        return all(only_shows(tracer, inner) for inner in (*statement.all("body"), *statement.all("orelse")))
    if statement.kind == "Expr" and (call := statement["value"]).kind == "Call":
        return _displays(tracer, call) or (call.calls("append") and not _is_constant(call.positional))
    if statement.kind == "AugAssign":
        return statement.text == "AddAssign" and not _is_constant([statement["value"]])
    return statement.kind == "Pass"


def _is_constant(values: list[Node]) -> bool:
    """A count or a mark, which records that the code came this way."""
    return not any(node.kind == "Name" for value in values for node in value.walk())


def _displays(tracer: Tracer, call: Node) -> bool:
    return is_display(tracer, call) and not _is_redirected(tracer, call)


def is_display(tracer: Tracer, call: Node) -> bool:
    return _is_one_of(tracer, call, _DISPLAYS)


def is_reported(node: Node) -> bool:
    """Whether an error is in a statement that, going by the function's name alone, prints, logs or reports it."""
    statement = node.statement
    value = statement["value"] if statement.kind == "Expr" else statement
    call = value["expression"] if value.kind == "Await" else value
    return call.calls(*_REPORTERS)


def _is_redirected(tracer: Tracer, call: Node) -> bool:
    """Whether the call, or the console that it is made on, is given a file to write to."""
    callee = call["func"]
    consoles = tracer.origin_nodes(callee["value"], "Call") if callee.kind == "Attribute" else []
    given = [call_entries(tracer, one, skipped=_count_unnamed(one)) for one in (call, *consoles)]
    if callee.text in _TO_STDOUT and (any(entries.gaps for entries in given) or _captures(tracer, call.module)):
        return True
    targets = [entry.value for entries in given for entry in entries.named("file", "stream", "record")]
    targets += [one for console in consoles if console.calls("PrettyPrinter") for one in console.positional[3:4]]
    if callee.text in ("echo", "secho", "pprint", "pp"):
        targets += call.positional[1:2]
    return any(tracer.outside_names(one) not in (["sys.stdout"], ["sys.stderr"]) for one in targets)


def _count_unnamed(call: Node) -> int:
    return sum(not argument.text and argument.mark != "**" for argument in call.all("args"))


@remembered
def _captures(tracer: Tracer, near: Module) -> list[Node]:
    """The buffers and files that the program puts in the place of its standard output."""
    workspace = tracer.workspace
    paths = workspace.matching("stdout", r"\bsys\.stdout\s*=(?!=)", near.path)
    modules = workspace.modules(path for path in paths if not workspace.layout.is_test(path))
    stores = (node for module in modules for node in module.attributes["stdout"] if is_target(node))
    made = (call for store in stores if store.dotted == "sys.stdout" for call in tracer.origin_nodes(store, "Call"))
    return [call for call in made if call.calls("StringIO", "open") and not call.mentions("devnull", "fileno")]


def _is_one_of(tracer: Tracer, call: Node, functions: dict[str, set[str]]) -> bool:
    callee = call["func"]
    if not any(callee.text in names for names in functions.values()):
        return False
    return all(callee.text in functions.get(library_of(tracer, value), ()) for value in tracer.origins(callee))


def _passes_by(use: Use) -> bool:
    """Whether the text moves on unread, or code only manages a container that holds it."""
    node = use.node
    if use.how is How.MOVED:
        return True
    if not use.within or use.escapes:
        return False
    called = method_call(node)
    is_managed = bool(writes_through(node) or builtin_call(node, "len") or (called and called[0] == "clear"))
    is_replaced = node.role == "value" and is_target(node.parent)
    return use.how is How.OPENED or is_managed or is_replaced or _outermost_test(node).role == "test"


def _outermost_test(node: Node) -> Node:
    node = (none_test(node) or (node, False))[0]
    while is_negation(node.parent) or node.parent.kind == "BooleanOperation":
        node = node.parent
    return node


def _decides_what_is_shown(tracer: Tracer, text: Node) -> bool:
    test = _outermost_test(text)
    if not (test.is_in("If", "test") and only_shows(tracer, test.parent)):
        return False
    # To keep anything but the text is to record the outcome of the test.
    keeps = (node for node in test.parent.walk() if node.kind == "AugAssign" or node.calls("append"))
    return all(any(part.is_same_as(text) for part in node.walk()) for node in keeps)


def _dressed_up(tracer: Tracer, use: Use) -> Node | None:
    """The expression that joins, formats or trims the text, if that is what the code around it does."""
    node, parent = use.node, use.node.parent
    if parent.is_in("Call", "args"):
        call = parent.parent
        is_template = call["func"].kind == "Attribute" and call["func"].text in ("format", "join")
        is_text = is_template and all(map(_is_literal_text, tracer.origins(call["func"]["value"])))
        return call if is_text or _is_one_of(tracer, call, _FORMATTERS) else None
    if parent.kind == "FormattedStringExpression":
        return parent.enclosing("FormattedString")
    if parent.kind == "BinaryOperation" and any(
        isinstance(value, Instance) for side in parent.children for value in tracer.origins(side)
    ):
        return None  # its own method gets the text
    if parent.kind == "ConcatenatedString" or (parent.kind == "BinaryOperation" and parent.text in ("Add", "Modulo")):
        return parent
    if use.within:
        return None
    if parent.kind == "AugAssign" and parent.text == "AddAssign":
        return giver(parent["target"])
    if node.is_in("Subscript", "value") and parent["slice"].kind == "Slice":
        return parent
    if (test := _outermost_test(node)).is_in("IfExp", "test"):
        # Unless the text itself is one of the choices, what is shown is a verdict on it.
        choices = (part for role in ("body", "orelse") for part in test.parent[role].walk())
        return test.parent if any(part.is_same_as(node) for part in choices) else None
    called = method_call(node)
    return called[1] if called and called[0] in _TRIMMING_METHODS else None


def _is_literal_text(value: object) -> bool:
    return isinstance(value, Node) and value.string is not None


def direct_uses(tracer: Tracer, text: Node) -> Iterator[Use]:
    """Where a value arrives as it is, before a default takes the place of None."""
    return (use for use in tracer.walk(text, (), has_default) if use.how is not How.MOVED)


def has_default(node: Node) -> bool:
    return node.is_in("BooleanOperation", "left") and node.parent.text == "Or"
