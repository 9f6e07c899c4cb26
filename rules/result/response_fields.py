from migrator.rule import Example, Follow, Hold, Keep, Read, Request, Rewrite, Rule, Shape, Steps
from migrator.rule.calls import fields_read, result_uses
from migrator.rule.edit import as_constant, builtin, wrap
from migrator.rule.trace import How

rule = Rule(
    "RM306",
    "response-fields",
    "`created` is `created_at`, and a float",
    """
    `id`, `model`, `service_tier`, `metadata` and `_request_id` stay, though an id now starts with `resp_`. So do
    the headers and the status of a raw response. `object` becomes the word that it always was.
    `system_fingerprint` has no counterpart, and holds the call. So does code that looks for `chatcmpl` in an id.
    """,
    Example(
        """
        completion = client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        print(completion.model, completion.created)
        """,
        """
        completion = client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        if completion.status == "failed":
            raise RuntimeError(completion.error)
        print(completion.model, int(completion.created_at))
        """,
    ),
)


@rule.reads(Shape.COMPLETION, "id", "model", "service_tier", "metadata", "_request_id")
def same(read: Read) -> Steps:
    yield Rewrite(read.node, "", read.renamed(read.name))


@rule.checks_call
def id_is_opaque(request: Request) -> Steps:
    """Also for a bridged call and for rebuilt chunks, which keep the Response's id."""
    if not request.tracer.workspace.holding("chatcmpl", request.node.module.path):
        return
    for field in fields_read(result_uses(request), "id"):
        for node in (use.node for use in request.tracer.uses(field.node) if use.how is How.USED and not use.within):
            if any("chatcmpl" in text for text in node.parent.parent.strings):
                yield Hold(
                    node, "This counts on Chat's prefix of an id, which becomes `resp_`.", "Take the id as it is."
                )
                return


@rule.reads(Shape.COMPLETION, "created")
def created(read: Read) -> Steps:
    edits = [*read.renamed("created_at"), wrap(read.node, [builtin("int"), "("], [")"])]
    yield Rewrite(read.node, "Chat's `created`", edits, "read `created_at`")


@rule.reads(Shape.COMPLETION, "object")
def kind(read: Read) -> Steps:
    yield from as_constant(read, '"chat.completion"')


@rule.reads(Shape.RAW, "headers", "status_code", "request_id", "elapsed", "retries_taken", "http_version", "close")
def about_the_exchange(read: Read) -> Steps:
    yield Keep()


@rule.reads(Shape.RAW, "parse")
def parsed_body(read: Read) -> Steps:
    if read.node.is_in("Call", "func") and not read.node.parent.all("args"):
        yield Follow(read.node.parent, Shape.COMPLETION)
