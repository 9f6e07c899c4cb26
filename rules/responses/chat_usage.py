from migrator.rule import Example, Hold, Repair, Rule, Steps
from migrator.rule.edit import rename, replace
from migrator.rule.spec import USAGE_NAMES, ResultPart
from migrator.rule.syntax import Field, field_read

from .support.call import CALL, Call

rule = Rule(
    "RM512",
    "chat-usage",
    "A Response's usage is read by Chat's names",
    """
    `prompt_tokens` and `completion_tokens` are `input_tokens` and `output_tokens`, and their details likewise. The
    attribute raises, and `getattr(usage, "prompt_tokens", 0)` silently counts nothing.

    Code that tries both names is left alone.
    """,
    Example(
        """
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        print(getattr(response.usage, "prompt_tokens", 0))
        """,
        """
        response = client.responses.create(model="gpt-5.5", input="Hi", store=False)
        print(getattr(response.usage, "input_tokens", 0))
        """,
    ),
)

_KEPT_DETAILS = ("cached_tokens", "cache_write_tokens", "reasoning_tokens")


@rule.on(CALL)
def counts(call: Call) -> Steps:
    for old, new in USAGE_NAMES.items():
        if old == new:
            continue
        for use, field in call.misreads(ResultPart.USAGE, old, new):
            edits = [rename(field.key or field.node, new)]
            obstacle = call.mixed(use) or _lost_detail(call, field)
            if field.spelling in ("key", "get") and not use.dump:
                edits = [replace(field.node, use.node, f".{new}")]
            yield Repair(field.node, f"The usage has no `{old}`", edits, f"read `{new}`", obstacle=obstacle)


def _lost_detail(call: Call, details: Field) -> Hold | None:
    if not details.name.endswith("_details"):
        return None
    for later in call.tracer.uses(details.node):
        found = field_read(later.node)
        if found and not later.within and found.name.endswith("_tokens") and found.name not in _KEPT_DETAILS:
            return Hold(found.node, f"Responses does not count `{found.name}`")
    return None
