from migrator.rule import (
    Built,
    ClaimedReads,
    Example,
    Follow,
    Hold,
    Keyword,
    Read,
    Reshape,
    Rewrite,
    Rule,
    Shape,
    Steps,
    Trait,
)
from migrator.rule.edit import (
    Edit,
    add_first_pair,
    add_pair,
    call,
    insert_after,
    misfits,
    named_once,
    owns_lines,
    settle,
)
from migrator.rule.syntax import is_tested, none_test

from .tools import FUNCTION_DEFAULTS, FUNCTION_KEYS

rule = Rule(
    "RM212",
    "legacy-functions",
    "`functions` and `function_call` are tools in Responses",
    """
    Each definition becomes a function tool with `"strict": False`. The call also gets
    `parallel_tool_calls=False`, since the old reply held one call at most. Chat paired a result with its call by
    name, so a history with the role `function` is converted at the call, where it gets the ids that it lacks.
    """,
    Example(
        """
        completion = client.chat.completions.create(
            model="gpt-5.5", messages=[{"role": "user", "content": "Time?"}], functions=[{"name": "clock"}]
        )
        print(completion.choices[0].message.function_call.name)
        """,
        """
        completion = client.responses.create(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Time?"}],
            tools=[{"type": "function", "name": "clock", "parameters": None, "strict": False}],
            parallel_tool_calls=False,
            store=False,
        )
        if completion.status == "failed":
            raise RuntimeError(completion.error)
        print(get_function_call(completion).name)
        """,
    ),
)


@rule.setting("functions")
def functions(keyword: Keyword) -> Steps:
    if not keyword.request.may_set("functions"):
        yield keyword.removal("`functions` asks for nothing here")
    elif keyword.request.entries.named("tools", "tool_choice", "parallel_tool_calls"):
        yield Hold(
            keyword.node, "The call may use both `functions` and `tools`.", "Keep only `tools`.", can_bridge=True
        )
    elif keyword.node.kind == "Subscript" and not owns_lines(keyword.node.statement):
        yield Hold(
            keyword.node, "A second key must be set beside this one.", "Give it a line of its own.", can_bridge=True
        )
    else:
        edits = [keyword.renamed("tools"), _one_call_at_most(keyword)]
        yield Rewrite(keyword.node, "Chat's `functions`", edits, "make them tools")
        yield Reshape(keyword.entry, Shape.FUNCTION, "functions_to_tools", each=True)


def _one_call_at_most(keyword: Keyword) -> Edit:
    holder = keyword.node
    if holder.kind != "Subscript":
        return add_pair(holder.parent, "parallel_tool_calls", "False")
    return insert_after(holder.statement, holder["value"], '["parallel_tool_calls"] = False')


@rule.builds(Shape.FUNCTION)
def definition(built: Built) -> Steps:
    if built.items and built.entries:
        yield from misfits(built, built.entries, *FUNCTION_KEYS)
        defaults = (add_pair(built.node, *pair) for pair in FUNCTION_DEFAULTS.items() if pair[0] not in built.items)
        edits: list[Edit] = [add_first_pair(built.node, "type", '"function"'), *defaults]
        yield Rewrite(built.node, "Chat's function definition", edits, "make it a function tool")


@rule.reads(Shape.REPLY, "function_call")
def function_call(read: Read) -> Steps:
    if Trait.FUNCTIONS in read.traits:
        yield Follow(read.node, Shape.CALLED)
    elif is_tested(read.node) and Trait.DICT_LIKE not in read.traits:
        test, is_negative = none_test(read.node) or (read.node, False)
        if edits := settle(test, is_negative):
            yield Rewrite(read.node, "Without `functions` there is no `function_call`", edits, "take out the test")


@rule.tidies
def name_the_call(claimed: ClaimedReads) -> Steps:
    if not any(Trait.FUNCTIONS in read.traits for read in claimed.reads):
        return
    for read, source, naming in named_once(claimed, "function_call", lambda read: call("get_function_call", read.base)):
        edits = [read.becomes(*source), *naming]
        yield Rewrite(read.node, "Chat's `function_call`", edits, "take the first call among the output items")
