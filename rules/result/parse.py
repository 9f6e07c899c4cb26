from migrator.edit.build import insert_after, pass_through, rename
from migrator.edit.lines import indent_step, owns_lines
from migrator.index.contexts import assigned_name, awaited
from migrator.index.scopes import frame_of
from migrator.index.tree import Node
from migrator.rule import Example, Read, Request, Rewrite, Rule, Shape, Steps
from migrator.trace.tracer import Tracer
from migrator.trace.values import Unknown

rule = Rule(
    "RM309",
    "parse",
    "`parse` fails differently when the reply is cut off",
    """
    Chat raised `LengthFinishReasonError` or `ContentFilterFinishReasonError`. Responses raises a pydantic error,
    or returns without one if no text had come yet.

    Where no handler can be watching and the SDK is recent, `fix` adds a plain check of the status. Otherwise the call
    goes through the generated `require_finished`, which raises the same two errors as before. `message.parsed`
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
    call = request.node
    name = _result_name(request)
    is_new_enough = request.allows_sdk(SKIPS_COMMENTARY_SDK) or not request.settings.adapters
    if name and is_new_enough and not _may_be_handled(request.tracer, call, set()):
        error = f'RuntimeError(f"The reply is incomplete: {{{name.text}.incomplete_details}}")'
        check = f'if {name.text}.status == "incomplete":\n{indent_step(call.module)}raise {error}'
        yield Rewrite(call, "", [insert_after(name.parent, check)], floor=SKIPS_COMMENTARY_SDK)
    else:
        adapter = "require_finished_async" if request.is_async else "require_finished"
        yield Rewrite(call, "", [rename(request.site.method, "with_raw_response.parse"), pass_through(adapter, call)])


def _result_name(request: Request) -> Node | None:
    """The name that gets the result, in a statement after which another can go."""
    name = assigned_name(awaited(request.node))
    is_pending = request.is_async and request.node.parent.kind != "Await"
    return name if name and not is_pending and owns_lines(name.parent) else None


def _may_be_handled(tracer: Tracer, node: Node, seen: set[Node]) -> bool:
    """Whether any code may see the class of an error raised here."""
    function = frame_of(node)
    for above in (above for above in (node, *node.ancestors()) if function.contains(above) and above.role == "body"):
        managers = (item.code.lower() for item in above.parent.all("items"))
        if above.parent.get("handlers") or any("raises" in code or "suppress" in code for code in managers):
            return True
    is_test = function.text.startswith("test") and tracer.workspace.layout.is_test(function.module.path)
    if function.kind == "Module" or function in seen or is_test:
        return False
    seen.add(function)
    if function.kind == "ClassDef" or function.all("decorators"):
        return True
    for caller in tracer.callers(function):
        if isinstance(caller, Unknown) or _may_be_handled(tracer, caller.call, seen):
            return True
        # A coroutine or a generator raises where it is run, not where it is called.
        is_deferred = function.mark == "async" or caller.skipped or any(n.kind == "Yield" for n in function.walk())
        runs = (use.node for use in tracer.uses(caller.call)) if is_deferred else ()
        if any("return_exceptions" in run.statement.code or _may_be_handled(tracer, run, seen) for run in runs):
            return True
    return False


@rule.reads(Shape.REPLY, "parsed")
def parsed(read: Read) -> Steps:
    if read.request.parses:
        yield Rewrite(read.node, "Chat's `message.parsed`", read.renamed("output_parsed"), "read `output_parsed`")
