import operator
from collections.abc import Iterator

from migrator.adapters.runtime.mapping import MIN_OUTPUT_TOKENS, RENAMED
from migrator.index.tree import Node
from migrator.rule import Example, Hold, Rewrite, Rule, Setting, Steps
from migrator.trace.tracer import Tracer
from migrator.trace.values import constant

rule = Rule(
    "RM205",
    "token-cap",
    "The token cap is `max_output_tokens` in Responses",
    """
    Both `max_tokens` and `max_completion_tokens` are renamed. Responses refuses a cap under 16, so one that may
    be lower holds the call.
    """,
    Example(
        """
        reply = client.chat.completions.create(
            model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}], max_tokens=200
        )
        print(reply.choices[0].message.content)
        """,
        """
        reply = client.responses.create(
            model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], max_output_tokens=200, store=False
        )
        print(reply.output_text)
        """,
    ),
)

_OPERATORS = {"Add": operator.add, "Subtract": operator.sub, "Multiply": operator.mul}
_CAPS = ("max_tokens", "max_completion_tokens")


@rule.setting(*_CAPS)
def cap(setting: Setting) -> Steps:
    for value in _possible(setting.request.tracer, setting.value):
        if isinstance(value, int) and value < MIN_OUTPUT_TOKENS:
            reason = f"The cap may be {value}, and Responses refuses any under {MIN_OUTPUT_TOKENS}."
            yield Hold(setting.node, reason, f"Raise it to {MIN_OUTPUT_TOKENS}.", can_bridge=setting.varies)
    entry, name = setting.entry, RENAMED[setting.key]
    rivals = [other for other in setting.request.entries.named(*_CAPS) if other.key != entry.key]
    if rivals and setting.is_never_set:
        yield setting.removal(f"`{entry.key}` is never set")
    elif any(entry.may_meet(other) for other in rivals) and setting.request.may_set(rivals[0].key):
        yield Hold(setting.node, "Both token caps may be set, and Responses has one.", "Set only one.", can_bridge=True)
    else:
        yield Rewrite(setting.node, f"Chat's `{entry.key}`", [setting.renamed(name)], f"rename it to `{name}`")


def _possible(tracer: Tracer, node: Node, depth: int = 0) -> Iterator[object]:
    """The constants that a cap may be, counting the default of an environment variable or a command-line option."""
    for value in tracer.origins(node) if depth < 4 else ():
        yield constant(value)
        if not isinstance(value, Node):
            continue
        if value.kind == "Call" and value["func"].dotted == "int" and value.positional:
            given = _possible(tracer, value.positional[0], depth + 1)
            yield from (int(found) for found in map(str, given) if found.isdecimal())
        elif value.kind == "BinaryOperation" and value.text in _OPERATORS:
            sides = [tracer.only_constant(side) for side in value.children]
            yield _OPERATORS[value.text](*sides) if all(isinstance(side, int) for side in sides) else None
        elif value.kind == "Attribute":
            for call in (method.parent for method in value.module.attributes.get("add_argument", [])):
                names = {(flag.string or "").lstrip("-").replace("-", "_") for flag in call.positional}
                if value.text in names and (default := call.keyword("default")):
                    yield from _possible(tracer, default, depth + 1)
