from migrator.api.errors import CUT_OFF_PARSE, FAILED_REPLY
from migrator.edit.build import call, insert_after, pass_through, rename
from migrator.edit.lines import indent_step, owns_lines
from migrator.index.contexts import assigned_name, awaited
from migrator.index.tree import Node
from migrator.rule import Example, Read, Request, Rewrite, Rule, Shape, Steps
from migrator.trace.handlers import may_be_caught
from migrator.trace.objects import lookup

rule = Rule(
    "RM309",
    "parse",
    "`parse` fails differently when the reply is cut off",
    """
    Chat raised `LengthFinishReasonError` or `ContentFilterFinishReasonError`. Responses raises a pydantic error,
    or returns without one if no text had come yet or the reply failed.

    Where no handler can be watching and the SDK is recent, `fix` adds a plain check of the status. Otherwise the call
    goes through the generated `require_finished`, which raises the same errors as before. `message.parsed`
    becomes `output_parsed`.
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
        if completion.status == "incomplete":
            raise RuntimeError(f"The reply is incomplete: {completion.incomplete_details}")
        print(completion.output_parsed)
        """,
    ),
)

SKIPS_COMMENTARY_SDK = "3.14.1"  # before it, the SDK's own parsing fails on a commentary message


@rule.rewrites_call
def still_raises(request: Request) -> Steps:
    if request.method != "parse":
        return
    name = _result_name(request)
    is_new_enough = request.allows_sdk(SKIPS_COMMENTARY_SDK) or not request.settings.adapters
    if name and is_new_enough and not may_be_caught(request.tracer, request.node, (*CUT_OFF_PARSE, *FAILED_REPLY)):
        error = f'RuntimeError(f"No whole reply: {{{name.text}.error or {name.text}.incomplete_details}}")'
        check = f'if {name.text}.status in ("incomplete", "failed"):\n{indent_step(call.module)}raise {error}'
        yield Rewrite(request.node, "", [insert_after(name.parent, check)], floor=SKIPS_COMMENTARY_SDK)
    else:
        adapter = "require_finished_async" if request.is_async else "require_finished"
        yield Rewrite(request.node, "", [rename(request.site.method, "with_raw_response.parse"), pass_through(adapter, request.node)])


def _result_name(request: Request) -> Node | None:
    """The name that gets the result, in a statement after which another can go."""
    name = assigned_name(awaited(request.node))
    is_pending = request.is_async and request.node.parent.kind != "Await"
    return name if name and not is_pending and owns_lines(name.parent) else None


@rule.reads(Shape.REPLY, "parsed")
def parsed(read: Read) -> Steps:
    if not read.request.parses:
        return
    edits = read.renamed("output_parsed")
    if _may_be_falsy(read.request):  # `output_parsed` skips such a value
        edits = [read.becomes(*call("to_chat_message", read.base), ".parsed")]
    yield Rewrite(read.node, "Chat's `message.parsed`", edits, "read `output_parsed`")


def _may_be_falsy(request: Request) -> bool:
    tracer = request.tracer
    formats = (value for entry in request.entries.named("response_format") for value in tracer.origins(entry.value))
    classes = (value for value in formats if isinstance(value, Node) and value.kind == "ClassDef")
    return any(lookup(tracer, cls, name) for cls in classes for name in ("__len__", "__bool__"))
