"""Gives a stream back the shape that Chat gave it, for code that has to stay as it is."""

from migrator.api.entries import dict_entries
from migrator.api.methods import DUMPS
from migrator.api.sharing import is_harmless
from migrator.edit.build import pass_through
from migrator.index.contexts import field_read
from migrator.rule import Hold, Request, Rewrite, Steps, Trait
from migrator.trace.values import How, Use

from .._spelling import answer_only, legacy


def includes_usage(request: Request) -> bool | None:
    """None if we cannot tell."""
    given = request.entries.named("stream_options") if request.may_set("stream_options") else []
    options = [dict_entries(request.tracer, request.tracer.origins(entry.value), entry.value) for entry in given]
    if any(found.gaps or found.keys - {"include_usage"} for found in options):
        return None
    values = {value for found in options for entry in found.found for value in request.tracer.constants(entry.value)}
    if values <= {False, None}:
        return False
    is_sure = request.always_sets("stream_options") and None not in request.literals("stream_options")
    return True if values == {True} and is_sure else None


def chunk_options(request: Request, traits: Trait) -> list[str]:
    return [*(["include_usage=True"] if includes_usage(request) else []), *legacy(traits)]


def as_chunks(request: Request, adapter: str, traits: Trait, uses: list[Use]) -> Steps:
    yield from kept_in_the_project(uses, "chunk")
    options = [*answer_only(traits), *chunk_options(request, traits)]
    yield Rewrite(request.node, "", [pass_through(adapter, request.node, *options)])


def kept_in_the_project(uses: list[Use], item: str) -> Steps:
    """Only the bridge may hand rebuilt items to code that we cannot read."""
    for use in filter(_leaves_the_project, uses):
        what = "stream" if use.within else item
        reason = f"The {what} goes where we cannot follow: {use.why}." if use.why else f"The {what} is used whole."
        yield Hold(use.node, reason, "Pass --bridge to keep the Chat shape.", can_bridge=True)


def _leaves_the_project(use: Use) -> bool:
    if use.how is not How.USED or is_harmless(use):
        return use.how in (How.LOST, How.SHOWN)
    found = field_read(use.node)
    return found.name in DUMPS if found else True
