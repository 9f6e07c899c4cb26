from migrator.rule import Example, Follow, Hold, Read, Rewrite, Rule, Shape, Steps, Trait
from migrator.rule.edit import Edit, replace, settle, unwrap
from migrator.rule.syntax import (
    Node,
    builtin_call,
    comparison_of,
    emptiness_test,
    is_negation,
    is_target,
    is_tested,
    none_test,
    variable_of,
)
from migrator.rule.trace import Element, is_inert

rule = Rule(
    "RM301",
    "choices",
    "A Response has no `choices`",
    """
    Its `output` lists items, such as reasoning, messages and tool calls, and those are not alternatives. The one
    choice that Chat gave is the Response itself. So `choices[0]` goes, a loop over the choices runs once, and a
    test for an empty list asks instead whether there is any `output`.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        for choice in completion.choices:
            print(choice.message.content)
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        print(completion.output_text)
        """,
    ),
)

_MESSAGE = "A Response has no `choices`"


@rule.reads(Shape.COMPLETION, "choices")
def choices(read: Read) -> Steps:
    node, parent = read.node, read.node.parent
    if node.is_in("Subscript", "value") and parent["slice"].kind != "Slice":
        if not is_target(parent) and set(read.tracer.constants(parent["slice"])) <= {0, -1}:
            yield Rewrite(parent, "", [replace(parent, read.base)])
            yield Follow(parent, Shape.CHOICE, same_as=read.base, value=Element(node))
            return
        if isinstance(parent["slice"].constant, int):
            yield Hold(parent, "Responses gives one answer, not several choices.", "Make one call for each.")
            return
    test = emptiness_test(node)
    if test and _asks_for_several(node):
        if read.base.dotted and (edits := settle(test[0], False)):
            yield Rewrite(node, _MESSAGE, edits, "take out the test, since there is always one answer")
            return
    elif test:
        whole, is_for_nothing = (test[0].parent, not test[1]) if is_negation(test[0].parent) else test
        edit = replace(whole, read.base, ".output is None" if is_for_nothing else ".output is not None")
        yield Rewrite(node, _MESSAGE, [edit], "test for a reply with no `output` at all")
        return
    edits = _unrolled(read) or [read.becomes("[", read.base, "]")]
    yield Rewrite(node, _MESSAGE, edits, "use the Response as the one choice")
    yield Follow(node, Shape.CHOICE, each=True)


def _asks_for_several(choices: Node) -> bool:
    compared = comparison_of(builtin_call(choices, "len") or choices)
    return compared is not None and (compared.operator, compared.other.constant) == ("GreaterThan", 1)


def _unrolled(read: Read) -> list[Edit] | None:
    """A loop over one choice is just its body."""
    loop = read.node.parent
    if read.node.role != "iter" or read.base.kind != "Name" or loop["target"].kind != "Name":
        return None
    variable = variable_of(loop["target"])
    reads = variable.reached_by(loop["target"])
    whole = loop.parent if loop.kind == "CompFor" else loop
    mentions = (node for node in loop.module.names[read.base.text] if whole.contains(node) and node is not read.base)
    is_plain = all(whole.contains(use) and variable.reaching(use) == [loop["target"]] for use in reads)
    if not is_plain or any(node.kind != "Name" or is_target(node) for node in mentions):
        return None
    renamed: list[Edit] = [replace(use, read.base) for use in reads]
    if loop.kind == "CompFor":
        is_simple = whole.kind == "ListComp" and len(loop.children) == 2
        return [replace(whole, "[", whole["elt"], "]"), *renamed] if is_simple else None
    jumps = any(node.is_a("Break", "Continue", "Lambda", "FunctionDef") for node in loop.walk())
    body = None if jumps or loop.get("orelse") else unwrap(loop, loop.all("body"))
    return [body, *renamed] if body else None


@rule.uses(Shape.COMPLETION, Shape.CHOICE, Shape.REPLY, Shape.TOOL_CALL)
def always_there(read: Read) -> Steps:
    """`hasattr(response, "choices")` would now be false, and `if choice.message` would test the Response again."""
    is_asked = read.field is not None and read.field.spelling == "hasattr" and read.name in _FIELDS[read.shape]
    is_part = read.shape in (Shape.CHOICE, Shape.REPLY) and read.base.kind != "Name" and is_tested(read.base)
    test, is_negative = (read.node, False) if is_asked else none_test(read.base) or (read.base, False)
    if not (is_asked or is_part) or any(node.is_a("Call", "NamedExpr") for node in read.base.walk()):
        return
    may_be_other = any(map(is_inert, read.tracer.origins(read.base)))
    if not may_be_other and (edits := settle(test, not is_negative)):
        yield Rewrite(test, "This is always there", edits, "take out the test")


_FIELDS = {
    Shape.COMPLETION: ("choices", "usage", "id", "model"),
    Shape.CHOICE: ("message", "finish_reason"),
    Shape.REPLY: ("content", "tool_calls", "refusal", "function_call"),
    Shape.TOOL_CALL: ("function", "id"),
}


@rule.uses(Shape.CHOICE)
def never_a_key(read: Read) -> Steps:
    """`"text" in choice` is left from when results were dicts. It has been false since, and so has its branch."""
    compared = comparison_of(read.base)
    is_object = read.base.kind == "Name" and Trait.DICT_LIKE not in read.traits
    if is_object and compared and compared.operator == "In" and compared.other.string:
        edits = settle(compared.node, False)
        if edits:
            yield Rewrite(compared.node, "This is never true", edits, "take out the test")
