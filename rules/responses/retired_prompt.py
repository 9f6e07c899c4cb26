from migrator.rule import Example, Repair, Rule, Steps
from migrator.rule.calls import is_absent
from migrator.rule.edit import rename

from .support.call import CALL, Call
from .support.ownership import other_keyword_user

rule = Rule(
    "RM556",
    "retired-prompt",
    "A Responses call has `prompt`",
    """
    `prompt` named a prompt that was saved in the dashboard. The SDK still takes it, and the server now refuses it.
    Copy the prompt into the code, fill in its variables there, and send `model` and `input`. Text was never a
    `prompt`, and `fix` passes it as `input`.
    """,
    Example(
        """
        client.responses.create(model="gpt-5.5", prompt="Name a comet.", store=False)
        """,
        """
        client.responses.create(model="gpt-5.5", input="Name a comet.", store=False)
        """,
    ),
)


@rule.on(CALL)
def prompt(call: Call) -> Steps:
    for entry in call.keywords("prompt") if not call.retrieves else []:
        given = [sent for sent in call.given("prompt") if sent.keyword == entry and not is_absent(sent.value)]
        if given and all(sent.is_text for sent in given):
            is_free = not call.request.entries.gaps and not call.request.entries.named("input", "messages")
            edits = [rename(entry.name, "input")] if is_free else []
            obstacle = other_keyword_user(call.request, entry)
            yield Repair(entry.holder, "`prompt` takes no text", edits, "pass it as `input`", obstacle=obstacle)
        elif call.goes_to_openai and (any(sent.seen for sent in given) or (given and call.lacks("input"))):
            remedy = "move the prompt into the code, and send `model` and `input`"
            yield Repair(entry.holder, "Saved prompts are retired, and the server refuses `prompt`", [], remedy)
