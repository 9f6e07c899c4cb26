from migrator.rule import ClaimedReads, Example, Read, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.calls import fields_read, uses_as
from migrator.rule.edit import Adapter, Edit, Imported, Layer, Span, Splice, call, insert_before, starts_line
from migrator.rule.spec import CHUNK_ADAPTERS
from migrator.rule.syntax import Node, builtin_call, field_read, is_known_set, is_tested
from migrator.rule.trace import Box, Value, node_of

rule = Rule(
    "RM314",
    "hidden-types",
    "A type checker would see the result for the first time",
    """
    A list of plain dicts made the old call ill-typed, and the 0.x SDK had no types at all. Either way a type checker
    knew nothing of the result. After the fix it does, and would flag reads that it let pass before.

    So that a project which runs mypy, pyright, pyrefly or ty gains no error, an unguarded `usage` is read through the
    generated `get_usage`, and what is rebuilt in Chat's shape stays untyped. Other projects get neither.
    """,
    Example(
        """
        history = [{"role": "user", "content": "Hi"}]
        completion = client.chat.completions.create(model="gpt-5.5", messages=history[-5:])
        history.append(completion.choices[0].message)
        print(completion.usage.prompt_tokens)
        """,
        """
        history = [{"role": "user", "content": "Hi"}]
        completion = client.responses.create(
            model="gpt-5.5", input=to_input(history[-5:]), store=False
        )
        history.append(to_chat_message(completion))
        print(get_usage(completion).input_tokens)
        """,
        files={"mypy.ini": "[mypy]\n"},
    ),
)

_GIVE_TYPES = ("to_input", "to_plain_input", "to_tools", "functions_to_tools")
_REBUILD = (*CHUNK_ADAPTERS, "to_chat_message", "to_chat_tool_calls")


@rule.tidies
def stay_hidden(claimed: ClaimedReads) -> Steps:
    tracer = claimed.request.tracer
    converted = (edit.anchor for edit in claimed.edits if _adapter_of(edit) in _GIVE_TYPES)
    was_ill_typed = any(_may_be_ill_typed(value) for node in converted for value in tracer.origins(node))
    if not (was_ill_typed or Trait.DICT_LIKE in claimed.request.traits) or not claimed.request.is_type_checked:
        return
    for read in filter(_is_unguarded_usage, claimed.reads):
        yield from _with_usage(claimed, read)
    for edit in (edit for edit in claimed.edits if isinstance(edit, Splice)):
        if was_ill_typed and _adapter_of(edit) in _REBUILD and _may_be_read(claimed, edit):
            yield _untyped(edit)


def _untyped(edit: Splice) -> Rewrite:
    parts = (Imported("typing", "cast"), "(", Imported("typing", "Any"), ", ", Span(edit.start, edit.end), ")")
    return Rewrite(edit.anchor, "", [Splice(edit.anchor, edit.start, edit.end, parts, layer=Layer.CAST)])


def _with_usage(claimed: ClaimedReads, read: Read) -> Steps:
    node, statement = read.node, read.node.statement
    if claimed.request.settings.adapters:
        yield Rewrite(
            node, "", [Splice(node, node.start, node.end, (*call("get_usage", read.base),), layer=Layer.CONVERT)]
        )
    elif read.base.kind == "Name" and starts_line(statement) and not statement.get("body"):
        earlier = (other for other in claimed.reads if other.name == "usage" and other.node.start < node.start)
        if not any(other.node.statement in statement.siblings for other in earlier):
            yield Rewrite(node, "", [insert_before(statement, "assert ", read.base, ".usage is not None")])


def _adapter_of(edit: Edit) -> str:
    first = edit.parts[0] if isinstance(edit, Splice) and edit.parts else None
    return first.name if isinstance(first, Adapter) else ""


def _may_be_ill_typed(value: Value) -> bool:
    node = node_of(value)
    return isinstance(value, Box) or (node is not None and node.kind == "Param" and node.mentions("dict", "Dict"))


def _is_unguarded_usage(read: Read) -> bool:
    is_plain = read.field is not None and read.field.spelling in ("attribute", "key") and not read.stays_chat
    if read.shape is not Shape.COMPLETION or read.name != "usage" or not is_plain or is_known_set(read.node):
        return False
    uses = [use.node for use in read.tracer.uses(read.node) if not use.within]
    return any(map(field_read, uses)) and not any(map(is_tested, uses))


def _may_be_read(claimed: ClaimedReads, edit: Splice) -> bool:
    """Whether code reads, without a test first, a field of the rebuilt value that may be None or of another class."""
    if edit.anchor.parent.is_a("Arg", "List"):
        return False  # it only goes into a history, or to a function
    uses = uses_as(claimed.request.tracer, edit.anchor, Shape.STREAM, Shape.COMPLETION, Shape.REPLY, Shape.TOOL_CALLS)
    risky = [found.node for found in fields_read(uses, "function", "content", "tool_calls", "usage")]
    return any(node.text == "function" or (_is_opened(node) and not is_known_set(node)) for node in risky)


def _is_opened(node: Node) -> bool:
    is_padded = node.is_in("BooleanOperation", "left") or is_tested(node)
    return not is_padded and not builtin_call(node, "print") and node.parent.kind != "FormattedStringExpression"
