from collections import defaultdict

from migrator.edit.build import call, insert_before, loosely, replace, restring
from migrator.edit.lines import starts_line
from migrator.edit.model import Edit, Part
from migrator.index.contexts import assigned_name, comparison_of, is_condition, none_test
from migrator.index.module import variable_of
from migrator.index.scopes import frame_of
from migrator.index.tree import NOT_CONSTANT, Node
from migrator.rule import Example, Follow, Read, Rewrite, Rule, Shape, Steps, Trait, Walked

rule = Rule(
    "RM307",
    "tool-calls",
    "Tool calls are output items",
    """
    `fix` filters them out of `response.output` once, into a named list. A call's `name` and `arguments` are on
    the item itself, and the id that its result must carry is `call_id`. The item also has an `id`, which is the
    wrong one.
    """,
    Example(
        """
        completion = client.chat.completions.create(
            model="gpt-5.5",
            messages=[{"role": "user", "content": "Time?"}],
            tools=[{"type": "function", "function": {"name": "clock"}}],
        )
        for call in completion.choices[0].message.tool_calls or []:
            print(call.id, call.function.name)
        """,
        """
        completion = client.responses.create(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Time?"}],
            tools=[{"type": "function", "name": "clock", "parameters": None, "strict": False}],
            store=False,
        )
        tool_calls = [item for item in completion.output if item.type == "function_call"]
        for call in tool_calls:
            print(call.call_id, call.name)
        """,
    ),
)

_MESSAGE = "Chat's `tool_calls`"
_TYPES = {"function": "function_call", "custom": "custom_tool_call"}


@rule.reads(Shape.REPLY, "tool_calls")
def tool_calls(read: Read) -> Steps:
    if read.stays_chat:
        yield Rewrite(read.node, _MESSAGE, [read.becomes(*call("to_chat_tool_calls", read.base))], "rebuild them")
    else:  # `name_the_list` writes the edit, once it knows every read
        yield Follow(read.node, Shape.TOOL_CALL, each=True, can_convert=Trait.DICT_LIKE not in read.traits)


@rule.reads(Shape.TOOL_CALL, "id")
def call_id(read: Read) -> Steps:
    yield Rewrite(read.node, "A tool call's `id` is now `call_id`", read.renamed("call_id"), "read `call_id`")


@rule.reads(Shape.TOOL_CALL, "function", "custom")
def called(read: Read) -> Steps:
    if Trait.CUSTOM_TOOLS not in read.traits or not is_condition(read.node):
        yield Rewrite(read.node, f"A tool call has no `{read.name}`", [read.becomes(read.base)], "read the item itself")
        yield Follow(read.node, Shape.CALLED, same_as=read.base)


@rule.reads(Shape.CALLED, "name", "arguments", "parsed_arguments", "input")
def called_field(read: Read) -> Steps:
    yield Rewrite(read.node, "", read.renamed(read.name))


@rule.reads(Shape.TOOL_CALL, "type")
def call_type(read: Read) -> Steps:
    compared = comparison_of(read.node)
    if compared and compared.operator in ("Equal", "NotEqual") and (kind := compared.other.string) in _TYPES:
        edits = [*read.renamed("type"), restring(compared.other, _TYPES[kind])]
        yield Rewrite(read.node, f"The type `{kind}` is now `{_TYPES[kind]}`", edits, "compare with that")
    elif Trait.CUSTOM_TOOLS not in read.traits and read.base.kind == "Name":
        yield Rewrite(read.node, "A tool call's `type` has another value", [read.becomes('"function"')], "write Chat's")


@rule.tidies
def name_the_list(walked: Walked) -> Steps:
    groups: dict[object, list[Read]] = defaultdict(list)
    for read in walked.reads:
        if (
            read.shape is Shape.REPLY
            and read.name == "tool_calls"
            and not read.stays_chat
            and not walked.is_gone(read.node)
        ):
            root = walked.shrunk(read.base)
            definitions = variable_of(root).reaching(root) if root.kind == "Name" else [root]
            groups[frame_of(root), *definitions].append(read)
    for reads in groups.values():
        reads.sort(key=lambda read: read.node.start)
        name, statement = _name_for(walked, reads)
        for read in reads:
            is_first = read is reads[0]
            if name and not (is_first and statement is None):
                source: list[Part] = [name]
            elif (
                len(reads) > 1 and not name and read.request.settings.adapters and Trait.CUSTOM_TOOLS not in read.traits
            ):
                source = call("get_tool_calls", read.base)
            else:
                source = _filtered(read)
            edits = [_in_place(read, source)]
            edits += [insert_before(statement, f"{name} = ", *_filtered(read))] if statement and is_first else []
            yield Rewrite(read.node, _MESSAGE, edits, "take the calls among the output items")


def _filtered(read: Read) -> list[Part]:
    item = "output_item" if any(node.text == "item" for node in read.base.walk()) else "item"
    test = 'in ("function_call", "custom_tool_call")' if Trait.CUSTOM_TOOLS in read.traits else '== "function_call"'
    return [f"[{item} for {item} in ", read.base, f".output if {item}.type {test}]"]


def _tells_none(read: Read) -> bool:
    return any(not use.within and none_test(use.node) for use in read.tracer.uses(read.node))


def _in_place(read: Read, source: list[Part]) -> Edit:
    """Chat gave None where the filter gives an empty list."""
    node, parent = read.node, read.node.parent
    if (test := none_test(node)) and (test[1] or is_condition(test[0])):
        return loosely(test[0], *(["not "] * test[1]), *source)
    if node.is_in("BooleanOperation", "left") and parent.text == "Or" and parent["right"].code in ("[]", "()"):
        return replace(parent, *source)
    return loosely(node, *source, " or None") if _tells_none(read) else read.becomes(*source)


def _name_for(walked: Walked, reads: list[Read]) -> tuple[str, Node | None]:
    """A name for the list, and the statement to define it before; no statement if the first read defines it."""
    first, last = reads[0].node, reads[-1].node
    root = walked.shrunk(reads[0].base)
    statements = (node for node in first.ancestors() if node.is_statement and node.mark != "elif")
    start = next((node for node in statements if any(other.contains(last) for other in node.siblings)), None)
    if root.kind != "Name" or start is None or not starts_line(start) or frame_of(start) is not frame_of(first):
        return "", None
    end = next(node for node in start.siblings if node.contains(last)).end
    is_stale = any(start.start <= node.start < end for node in variable_of(root).definitions)
    if is_stale or any(value is not NOT_CONSTANT for value in reads[0].tracer.constants(root)):
        return "", None
    own = assigned_name(first.parent if first.parent.kind == "BooleanOperation" else first)
    if own and own.parent is start and (len(reads) == 1 or _is_only_read(own)):
        return own.text, None
    nodes = {read.node for read in reads}
    rivals = (node for node in first.module.attributes["tool_calls"] if start.start <= node.start < end)
    names = ["tool_calls"] * all(node in nodes for node in rivals) + [f"{root.text}_calls"]
    scope = frame_of(first)
    is_free = [not any(scope.contains(node) for node in first.module.names.get(name, [])) for name in names]
    return next(((name, start) for name, free in zip(names, is_free, strict=True) if free), ("", None))


def _is_only_read(target: Node) -> bool:
    variable = variable_of(target)
    return len(variable.definitions) == 1 and all(read.parent.kind != "Attribute" for read in variable.reads)
