from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from migrator.rule import Example, Hold, Rewrite, Rule, Steps
from migrator.rule.calls import Requests
from migrator.rule.edit import Adapter, Edit, Imported, Part, Removal, Splice, indentation, replace, starts_line
from migrator.rule.syntax import Node, comparison_of, frame_of, in_annotation, passed_to
from migrator.rule.trace import How, position

from ..responses.support.guards import strings_in
from .support.handlers import CLASSES, Handlers, may_see_stream_fail
from .support.survey import Mention, Survey, project_wide, survey

rule = Rule(
    "RM122",
    "old-errors",
    "An error class of the 0.x SDK",
    """
    Each class of `openai.error` becomes the class, or the pair, that is raised for the same failures.
    `InvalidRequestError` is `BadRequestError` and `NotFoundError`.

    Mind `APIError`: it meant a server error, and is now the base of all. So it becomes `InternalServerError`,
    except around a stream, whose failure has only the base class. There, and where `APIConnectionError` now
    contains timeouts, `fix` puts the narrower handlers first and lets the rest pass as before.

    Status 503 and the other 5xx now share a class. Two handlers for them become one that tests the status, and a
    lone handler for either catches both. A retry on `APIConnectionError` also retries a timeout. Code that tells
    such a pair apart without `except`, or that compares a class's name, holds the 0.x calls.

    Most of today's errors can be built only from an HTTP response. So `raise` takes `OpenAIError` if nothing
    catches the class by name, and otherwise the generated `old_error`. An error that has no status, or whose
    status or further arguments the code may read, then holds the 0.x calls.
    """,
    Example(
        """
        import openai

        try:
            openai.ChatCompletion.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        except openai.error.APIConnectionError:
            print("No network.")
        except (openai.error.Timeout, openai.error.APIError):
            print("Try again.")
        """,
        """
        try:
            require_success(
                openai.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
            )
        except (openai.APITimeoutError, openai.InternalServerError):
            print("Try again.")
        except openai.APIConnectionError:
            print("No network.")
        """,
        options="--upgrade-sdk",
    ),
)

_BY_HAND = "Migrate this by hand, or use a class of your own."
_NOW_OVERLAP = (
    ("APIConnectionError", "Timeout"),
    ("APIError", "ServiceUnavailableError"),
    ("ServiceUnavailableError", "APIError"),
)
_STATUSES = {
    "InvalidRequestError": 400, "AuthenticationError": 401, "PermissionError": 403, "TryAgain": 409,
    "RateLimitError": 429, "APIError": 500, "ServiceUnavailableError": 503,
}  # fmt: skip
_TAKE_TUPLES = (
    "isinstance", "issubclass", "raises", "retry", "on_exception", "retry_if_exception_type",
    "retry_if_not_exception_type", "retry_unless_exception_type",
)  # fmt: skip


@rule.checks_call
@project_wide
def error_classes(requests: Requests, near: Node) -> Steps:
    found = survey(requests, near)
    mentions = {mention.node: mention for mention in found.named("error")}
    for node, mention in mentions.items():
        if _old(mention) not in CLASSES:
            yield Hold(node, f"The current SDK has nothing like `openai.{mention.name}`.", _BY_HAND)
        elif _is_built(node):
            yield _raised(requests, found, mention)
        else:
            yield from _named(requests, found, mention, mentions)
    yield from _told_apart(requests, list(mentions.values()))
    yield from _compared_by_name(requests, found)
    attempts = {}
    for mention in mentions.values():
        for handler in (place.parent for place in _places(requests, mention.node) if place.role == "type"):
            attempts[handler.parent] = mention
    for attempt, mention in attempts.items():
        for step in Handlers(requests, attempt, partial(_spelled, found, mention, attempt)).rewritten():
            message = "This handler would catch other errors than before"
            yield step if isinstance(step, Hold) else Rewrite(step.anchor, message, [step], "keep each to its own")


def _old(mention: Mention) -> str:
    return mention.name.removeprefix("error.")


def _is_built(node: Node) -> bool:
    return node.is_in("Call", "func") or node.is_in("Raise", "exc")


def _places(requests: Requests, node: Node) -> list[Node]:
    """Where a class, or a tuple that has it, is used."""
    return [use.node for use in requests.tracer.uses(node) if use.how is not How.MOVED]


def _told_apart(requests: Requests, mentions: list[Mention]) -> Steps:
    """Handlers are put in order, but `isinstance`, `match` and tables are not."""
    tested: dict[str, set[Node]] = defaultdict(set)
    for mention in mentions:
        places = () if _is_built(mention.node) else _places(requests, mention.node)
        tested[_old(mention)].update(place for place in places if place.role != "type" and not in_annotation(place))
    for one, other in _NOW_OVERLAP:
        for place in sorted(tested[one] - tested[other], key=position):
            rivals = (rival for rival in tested[other] - tested[one] if frame_of(rival) is frame_of(place))
            if any(rival.start > place.start for rival in rivals):
                reason = f"The code tells `{one}` from `{other}`, and the first now takes in the second."
                yield Hold(place, reason, "Tell them apart with `except`, or migrate this by hand.")


def _compared_by_name(requests: Requests, found: Survey) -> Steps:
    tracer = requests.tracer
    for name in (node for module in found.modules for node in module.attributes["__name__"]):
        for compared in filter(None, (comparison_of(use.node) for use in tracer.uses(name))):
            for old in strings_in(tracer, compared.other):
                if isinstance(old, str) and CLASSES.get(old, (old,)) != (old,):
                    yield Hold(compared.node, f"The error `{old}` has another name now.", "Test for the class itself.")


def _spelled(found: Survey, mention: Mention, at: Node, name: str) -> Part:
    """A class of the current SDK, in the way that the file names them."""
    if mention.node.module is at.module and mention.node.kind == "Attribute":
        return f"{mention.sdk}.{name}"
    for alias, old in found.imports.items():
        if alias.module is at.module and old in (name, f"error.{name}") and alias.parent.parent.contains(at):
            return (alias.get("asname") or alias["name"]).dotted
    return Imported("openai", name)


def _raised(requests: Requests, found: Survey, mention: Mention) -> Rewrite | Hold:
    node, old = mention.node, _old(mention)
    call = node.parent if node.role == "func" else None
    catchers = (other for other in found.named("error") if other.name == mention.name and not _is_built(other.node))
    is_caught = next(catchers, None) or requests.tracer.workspace.layout.is_published(node.module.path)
    extras = call.all("args")[1:] if call else []
    is_plain = not call or (
        all(not arg.text and not arg.mark for arg in call.all("args")[:1])
        and all(arg["value"].constant is None or arg["value"].string is not None for arg in extras)
    )
    keeps_its_class = old != "OpenAIError" and is_caught
    changed = ("http_status", "param", "code") if any(arg["value"].string for arg in extras) else ("http_status",)
    is_alike = not any(module.attributes[name] for module in found.modules for name in changed)
    if keeps_its_class and call and call.positional and is_plain and is_alike and old in _STATUSES:
        kind = _spelled(found, mention, node, CLASSES[old][0])
        built = replace(call, Adapter("old_error"), "(", kind, f", {_STATUSES[old]}, ", call.positional[0], ")")
        return Rewrite(node, f"The 0.x SDK's `{old}`", [built], "build it with `old_error`", answers_for_effects=True)
    if keeps_its_class or not is_plain:
        return Hold(node, f"The current SDK cannot build this `{old}` without an HTTP response.", _BY_HAND)
    edits: list[Edit] = [replace(node, _spelled(found, mention, node, "OpenAIError")), *map(Removal, extras)]
    return Rewrite(node, f"The 0.x SDK's `{old}`", edits, "raise `OpenAIError`")


def _named(requests: Requests, found: Survey, mention: Mention, mentions: dict[Node, Mention]) -> Steps:
    node, old = mention.node, _old(mention)
    names = _classes_for(requests, mention)
    holder = node.parent if node.parent.kind == "Tuple" else None
    is_annotation = in_annotation(node)
    if node.parent.role == "bases" and old != "OpenAIError":
        yield Hold(
            node, f"A subclass of `{old}` can no longer be built from a message alone.", "Derive it from `OpenAIError`."
        )
    elif not names:
        reason = "A stream's failure now has only the base class of all errors, which would catch more here."
        yield Hold(node, reason, "Name `APIError` in an `except` of its own.")
    elif names[1:] and not (holder or is_annotation or all(map(_takes_a_tuple, _places(requests, node)))):
        yield Hold(node, f"`{old}` is now two classes, and only one fits here.", _BY_HAND)
    else:
        earlier = holder.children[: holder.children.index(node)] if holder else []
        is_repeat = any(other in mentions and _classes_for(requests, mentions[other]) == names for other in earlier)
        parts = [
            _spelled(found, mention, node, name)
            for name in (("APIStatusError",) if names[1:] and is_annotation else names)
        ]
        edit = Splice(node, earlier[-1].hi, node.hi, ()) if is_repeat else _listed(node, parts)
        if edit.parts != (node.dotted,):
            yield Rewrite(node, f"The 0.x SDK's `{old}`", [edit], f"name `{'` and `'.join(names)}`")


def _takes_a_tuple(node: Node) -> bool:
    return node.role == "type" or passed_to(node, *_TAKE_TUPLES) is not None


def _listed(node: Node, names: list[Part]) -> Splice:
    in_tuple = node.parent.kind == "Tuple"
    gap = f",\n{indentation(node)}" if in_tuple and starts_line(node) else ", "
    parts = [part for name in names for part in (gap, name)][1:]
    needs_parentheses = names[1:] and not in_tuple and node.lo == node.start
    return replace(node, "(", *parts, ")") if needs_parentheses else replace(node, *parts)


def _classes_for(requests: Requests, mention: Mention) -> tuple[str, ...]:
    """Nothing if no class will do."""
    if _old(mention) != "APIError":
        return CLASSES.get(_old(mention), ())
    places = _places(requests, mention.node)
    streamed = [any(may_see_stream_fail(requests, scope) for scope in _guarded_by(place)) for place in places]
    if not any(streamed):
        return CLASSES["APIError"]
    return ("APIError",) if all(streamed) and all(place.role == "type" for place in places) else ()


def _guarded_by(place: Node) -> Iterator[Node]:
    """The `try` or the decorated function whose errors are tested against a class."""
    for node in (place, *place.ancestors()):
        if node.kind == "ExceptHandler" or node.role == "decorators":
            yield node.parent
            return
