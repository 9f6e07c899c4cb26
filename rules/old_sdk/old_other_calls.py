from typing import NamedTuple

from migrator.rule import Example, Hold, Rewrite, Rule, Steps
from migrator.rule.calls import Entries, Requests, call_entries
from migrator.rule.edit import Edit, Layer, Removal, Splice, replace
from migrator.rule.spec import Slot
from migrator.rule.syntax import Node, awaited

from .support.client import CONNECTION, OPTIONS, client_for, keyword_steps, server_kinds
from .support.restyle import restyled
from .support.survey import CLASSES, Mention, project_wide, survey

rule = Rule(
    "RM124",
    "old-other-calls",
    "Another call through the 0.x SDK",
    """
    The current SDK would break the project's other 0.x calls, so they move with its Chat calls, and so do the
    reads of their results: embeddings, legacy completions, images, transcriptions, translations, moderation,
    models and files. Any other, such as fine-tuning, holds the 0.x calls.
    """,
    Example(
        """
        import openai

        vector = openai.Embedding.create(model="text-embedding-3-small", input="Hi")["data"][0]["embedding"]
        openai.ChatCompletion.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        """,
        """
        vector = openai.embeddings.create(model="text-embedding-3-small", input="Hi").data[0].embedding
        require_success(
            openai.responses.create(model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False)
        )
        """,
        options="--upgrade-sdk",
    ),
)


class Route(NamedTuple):
    method: str
    result: str
    keywords: str
    positional: str = ""


_SAMPLING = (
    "best_of echo frequency_penalty logit_bias logprobs max_tokens n presence_penalty seed stop temperature top_p"
)
_PICTURE = "model n response_format size user"
_SOUND = "prompt response_format temperature"
_ROUTES = {
    "Embedding.create": Route("embeddings.create", "embeddings", "model input user dimensions encoding_format"),
    "Completion.create": Route("completions.create", "text completion", f"model prompt stream suffix user {_SAMPLING}"),
    "Image.create": Route("images.generate", "images", f"prompt quality style {_PICTURE}"),
    "Image.create_variation": Route("images.create_variation", "images", _PICTURE, "image"),
    "Image.create_edit": Route("images.edit", "images", f"prompt {_PICTURE}", "image mask"),
    "Audio.transcribe": Route("audio.transcriptions.create", "transcript", f"language {_SOUND}", "model file"),
    "Audio.translate": Route("audio.translations.create", "transcript", _SOUND, "model file"),
    "Moderation.create": Route("moderations.create", "moderation", "", "input model"),
    "Model.list": Route("models.list", "models", ""),
    "Model.retrieve": Route("models.retrieve", "model", "", "model"),
    "File.create": Route("files.create", "file", "", "file purpose"),
    "File.list": Route("files.list", "files", ""),
    "File.retrieve": Route("files.retrieve", "file", "", "file_id"),
    "File.delete": Route("files.delete", "deletion", "", "file_id"),
}
_ON_AZURE = ("Embedding", "Completion", "Audio")
_TEXT_FORMATS = {"text", "srt", "vtt"}
_BY_HAND = "Take it out, or migrate the 0.x calls by hand."


@rule.checks_call
@project_wide
def other_calls(requests: Requests, near: Node) -> Steps:
    found = survey(requests, near)
    may_be_azure = "azure" in server_kinds(requests.tracer, found.stores("api_type"))
    for mention in found.named(*CLASSES - {"ChatCompletion"}):
        method = mention.node.parent
        is_called = method.kind == "Attribute" and method.is_in("Call", "func")
        route = _ROUTES.get(f"{mention.name}.{method.text.removeprefix('a')}") if is_called else None
        if route is None or (may_be_azure and mention.name not in _ON_AZURE):
            name = f"{mention.name}.{method.text}" if method.kind == "Attribute" else mention.name
            yield Hold(mention.node, f"The current SDK would break this use of `openai.{name}`.", _BY_HAND)
        else:
            yield from _moved(requests, mention, method.parent, route)


def _moved(requests: Requests, mention: Mention, call: Node, route: Route) -> Steps:
    tracer, method = requests.tracer, call["func"]
    entries, leading = call_entries(tracer, call), list(zip(route.positional.split(), call.positional, strict=False))
    for gap in (gap for gap in entries.gaps if gap.node not in [value.parent for _, value in leading]):
        yield Hold(gap.node, f"Not all keywords of this 0.x call can be traced: {gap.why}.", "Write them in the call.")
    known = {*route.keywords.split(), *route.positional.split()}
    for entry in (entry for entry in entries.found if entry.key not in known):
        if entry.key not in (*CONNECTION, *OPTIONS):
            yield Hold(entry.holder, f"The current SDK's `{route.method}` takes no `{entry.key}`.", "Remove it.")
        elif entry.box:
            yield Hold(entry.holder, f"`{entry.key}` must change for another 0.x call.", "Pass it in the call itself.")
        else:
            yield from keyword_steps(tracer, entry, entries, Removal(entry.holder))
    is_async = method.text.startswith("a")
    client = client_for(requests, call, mention.sdk, entries, is_async=is_async)
    slot = _result(requests, entries, route)
    reads = slot and restyled(requests, awaited(call), slot, can_dump=not is_async or awaited(call) is not call)
    if isinstance(client, Hold):
        yield client
    elif reads is None:
        yield Hold(call, "What this 0.x call returns is decided at run time.", "Make two calls of it.")
    elif isinstance(reads, Hold):
        yield reads
    else:
        edits: list[Edit] = [replace(method, *client, f".{route.method}"), *reads]
        edits += [Splice(value, value.lo, value.hi, (f"{key}=", value), layer=Layer.ENCLOSE) for key, value in leading]
        yield Rewrite(call, f"The 0.x SDK's `{mention.name}.{method.text}`", edits, f"call `{route.method}`")


def _result(requests: Requests, entries: Entries, route: Route) -> Slot | None:
    """None if it may be of two kinds."""
    if route.result == "images":  # their `response_format` only chooses a field
        return Slot(route.result)
    kinds: set[Slot | None] = set()
    for entry in entries.named("stream", "response_format"):
        for value in requests.tracer.constants(entry.value):
            if value is True and not entry.box:
                kinds.add(Slot(route.result, is_list=True))
            elif value in (False, None, "json", "verbose_json"):
                kinds.add(Slot(route.result))
            else:
                kinds.add(Slot() if value in _TEXT_FORMATS else None)
    return None if len(kinds) > 1 else next(iter(kinds), Slot(route.result))
