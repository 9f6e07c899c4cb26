from migrator.rule import Example, Read, Request, Rewrite, Rule, Shape, Steps
from migrator.rule.edit import indent_step, insert_after, owns_lines, pass_through, rename
from migrator.rule.spec import CUT_OFF_PARSE, FAILED_REPLY, Floor
from migrator.rule.syntax import Node, assigned_name, awaited

rule = Rule(
    "RM309",
    "parse",
    "`parse` fails differently when the reply is cut off",
    """
    Chat raised `LengthFinishReasonError` or `ContentFilterFinishReasonError`. Responses raises a pydantic error,
    or returns without one if no text had come yet or the reply failed.

    Where no handler can be watching, `fix` adds a plain check of the status. An SDK that would try to parse the model's
    commentary gets that check from the generated `require_parsed`. Otherwise the call goes through the generated
    `require_finished`, which raises the same errors as before. `message.parsed` becomes `output_parsed`.
    """,
    Example(
        """
        from pydantic import BaseModel


        class City(BaseModel):
            name: str


        completion = client.chat.completions.parse(
            model="gpt-5.5", messages=[{"role": "user", "content": "Name a city."}], response_format=City
        )
        print(completion.choices[0].message.parsed)
        """,
        """
        from pydantic import BaseModel


        class City(BaseModel):
            name: str


        completion = client.responses.parse(
            model="gpt-5.5",
            input=[{"role": "user", "content": "Name a city."}],
            text_format=City,
            store=False,
        )
        if completion.status in ("incomplete", "failed"):
            raise RuntimeError(f"No whole reply: {completion.error or completion.incomplete_details}")
        print(completion.output_parsed)
        """,
    ),
)


@rule.rewrites_call
def still_raises(request: Request) -> Steps:
    if request.method != "parse":
        return
    call, name = request.node, _result_name(request)
    is_new_enough = request.allows_sdk(Floor.SKIPS_COMMENTARY) or not request.settings.adapters
    is_unwatched = name is not None and not request.may_be_caught(*CUT_OFF_PARSE, *FAILED_REPLY)
    if name and is_unwatched and is_new_enough:
        error = f'RuntimeError(f"No whole reply: {{{name.text}.error or {name.text}.incomplete_details}}")'
        check = f'if {name.text}.status in ("incomplete", "failed"):\n{indent_step(call.module)}raise {error}'
        yield Rewrite(call, "", [insert_after(name.parent, check)], floor=Floor.SKIPS_COMMENTARY)
    else:
        adapter = "require_finished_async" if request.is_async else "require_finished"
        check_edit = pass_through("require_parsed", awaited(call)) if is_unwatched else pass_through(adapter, call)
        yield Rewrite(call, "", [rename(request.site.method, "with_raw_response.parse"), check_edit])


def _result_name(request: Request) -> Node | None:
    """The name that gets the result, in a statement after which another can go."""
    name = assigned_name(awaited(request.node))
    return name if name and not request.is_pending and owns_lines(name.parent) else None


@rule.reads(Shape.REPLY, "parsed")
def parsed(read: Read) -> Steps:
    if read.request.parses:
        yield Rewrite(read.node, "Chat's `message.parsed`", read.renamed("output_parsed"), "read `output_parsed`")
