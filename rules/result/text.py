from migrator.api.no_text import TextUses, has_default
from migrator.edit.build import call, loosely
from migrator.edit.model import Edit, Part, Splice
from migrator.rule import Example, Read, Rewrite, Rule, Shape, Steps, Trait

from .._spelling import answer_only, as_truth_test, with_default

rule = Rule(
    "RM303",
    "reply-text",
    "The reply's text is `output_text`",
    """
    `output_text` is `""` where Chat gave None. `fix` keeps None where the code can tell the two apart: in a test
    for None, in JSON that it writes, in an optional result for callers that we cannot see, or when a call with tools
    shows its text or passes it on, other than as a declared `str` once tool calls are ruled out. That is
    `output_text or None`, so an empty answer then counts as none.

    Where that would matter, the generated `get_content` keeps the two apart: if the code looks for `""`, or if the
    text goes into a history that is both saved and sent again.

    `output_text` also holds the commentary that some models write before their answer. Text that a program
    parses is read with the generated `get_final_text`, which leaves that out.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(completion.choices[0].message.content.strip())
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        print(completion.output_text.strip())
        """,
    ),
)


@rule.reads(Shape.REPLY, "content")
def content(read: Read) -> Steps:
    node, uses = read.node, TextUses(read.request, read.node)
    text: list[Part] = [read.base, ".output_text"]
    remedy = "read `output_text`"
    if Trait.JSON in read.traits:
        text, remedy = call("get_final_text", read.base), "read the text without commentary"
    keeps_none = uses.tells_none(has_tools=Trait.TOOLS in read.traits)
    sent = uses.sent_as_content() if keeps_none else []
    edits: list[Edit]
    # `or None` would also turn an empty answer into None, which the server refuses in a history.
    if uses.tells_empty() or node in sent or (sent and uses.is_saved_in_history()):
        edits = [read.becomes(*call("get_content", read.base, *answer_only(read.traits)))]
        remedy = "read the text, or None if there is none"
    elif test := as_truth_test(node, *text):
        edits = [test]
    elif keeps_none:
        edits = [loosely(node, *text, " or None"), *(with_default(place, '""') for place in sent)]
    elif has_default(node) and node.parent["right"].string == "":
        edits = [Splice(node.parent, node.parent.lo, node.parent.hi, tuple(text))]  # its parentheses go too
    else:
        edits = [read.becomes(*text)]
    yield Rewrite(node, "Chat's `message.content`", edits, remedy)
