from migrator.rule import Built, Example, Rewrite, Rule, Shape, Steps
from migrator.rule.edit import Part, each_after, operand, replace
from migrator.rule.syntax import Node

rule = Rule(
    "RM204",
    "assistant-parts",
    "The assistant's text is written as parts",
    """
    The server refuses `input_text` from the assistant, and the SDK's types refuse a bare `output_text`.
    A string suits both, so the parts are joined.
    """,
    Example(
        """
        reply = client.chat.completions.create(
            model="gpt-5.5",
            messages=[
                {"role": "assistant", "content": [{"type": "text", "text": "Hello."}]},
                {"role": "user", "content": "Say that in French."},
            ],
        )
        print(reply.choices[0].message.content)
        """,
        """
        reply = client.responses.create(
            model="gpt-5.5",
            input=[
                {"role": "assistant", "content": "Hello."},
                {"role": "user", "content": "Say that in French."},
            ],
            store=False,
        )
        print(reply.output_text)
        """,
    ),
)


@rule.builds(Shape.MESSAGE)
def assistant_message(built: Built) -> Steps:
    items = built.items or {}
    if items.keys() != {"role", "content"} or built.constants("role") != {"assistant"}:
        return
    content = items["content"].value
    texts = [_text_of(built, part) for part in content.children] if content.kind == "List" else []
    if texts and all(texts):
        terms: list[list[Part]] = [operand(text) if len(texts) > 1 else [text] for text in filter(None, texts)]
        edit = replace(content, *each_after(" + ", terms)[1:])
        yield Rewrite(built.node, "Chat's `text` parts from the assistant", [edit], "join them")


def _text_of(built: Built, part: Node) -> Node | None:
    items = built.items_in(part) or {}
    return items["text"].value if items.keys() == {"type", "text"} and items["type"].value.string == "text" else None
