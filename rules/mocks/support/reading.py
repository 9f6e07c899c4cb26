"""What a migrated call's code reads of its result, and which of the project's functions pass that result on."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.rule import ClaimedReads, Shape, Trait
from migrator.rule.edit import Adapter, Edit, Verbatim, parts_of
from migrator.rule.spec import CHUNK_ADAPTERS
from migrator.rule.syntax import Node, is_tested
from migrator.rule.trace import ITEM, How, Slots, Tracer, Use, returned_by

_READ_OUTPUT = {
    "get_finish_reason", "get_refusal", "get_content", "get_citations", "get_logprobs",
    "to_chat_message", "to_chat_tool_calls", ".output", ".output is None", ".output is not None",
}  # fmt: skip


def written(edits: list[Edit]) -> set[str]:
    """The adapters, the keys and the other pieces of new text in some edits."""
    parts = [part for edit in edits for part in parts_of(edit)]
    keys = {part.text.strip("\"'") for part in parts if isinstance(part, Verbatim)}
    adapters = {part.name for part in parts if isinstance(part, Adapter)}
    return keys | adapters | {part for part in parts if isinstance(part, str)}


class Needs:
    """What the rewritten code reads of a result."""

    def __init__(self, claimed: ClaimedReads) -> None:
        new, request = written(claimed.edits), claimed.request
        self.fields = {read.name for read in claimed.reads}  # by their Chat names
        if any(text == "get_finish_reason" or '== "response.completed"' in text for text in new):
            self.fields.add("finish_reason")
        if request.streams and any(".response.usage" in text for text in new):
            self.fields.add("usage")
        texts = [read.node for read in claimed.reads if read.shape is Shape.REPLY and read.name == "content"]
        self.copes_with_no_text = Trait.TOOLS in request.traits or all(_is_guarded(claimed, text) for text in texts)
        self.output = bool(new & _READ_OUTPUT or self.fields & {"tool_calls", "function_call"})
        self.status = "get_finish_reason" in new or request.method == "parse"
        self.is_text_exact = bool(new & {"get_content", "to_chat_message"})
        self.reads_whole_message = bool(new & {"get_citations", "to_chat_message", ".output"})
        self.dumps_usage = "to_chat_usage" in new


def _is_guarded(claimed: ClaimedReads, text: Node) -> bool:
    is_tested_there = any(is_tested(read.node) for read in claimed.reads if read.name == "content")
    return is_tested_there or any(claimed.request.tracer.uses_where(_guards, text))


def _guards(tracer: Tracer, use: Use) -> bool:
    is_guard = use.node.is_in("BooleanOperation", "left") or (use.how is How.USED and is_tested(use.node))
    return is_guard and not tracer.in_tests(use.node)


def passers(claimed: ClaimedReads) -> Iterator[tuple[Node, Shape, Slots]]:
    """Each function that returns something whose shape changes, with that shape and what it is wrapped in."""
    request = claimed.request
    starts: list[tuple[Node, Shape, Slots]] = []
    is_rebuilt = any(read.stays_chat and read.shape is Shape.COMPLETION and not read.field for read in claimed.reads)
    if CHUNK_ADAPTERS.isdisjoint(written(claimed.edits)) and not is_rebuilt:
        starts.append((request.node, Shape.STREAM if request.streams else Shape.COMPLETION, ()))
    for read in (read for read in claimed.reads if not read.stays_chat):
        if read.name == "choices" and read.node.parent in claimed.same_as:
            starts.append((read.node.parent, Shape.CHOICE, ()))
        elif read.name in ("choices", "tool_calls"):
            starts.append((read.node, Shape.CHOICE if read.name == "choices" else Shape.TOOL_CALL, (ITEM,)))
        elif shape := {"message": Shape.REPLY, "usage": Shape.USAGE, "function": Shape.CALLED}.get(read.name):
            starts.append((read.node, shape, ()))
    for start, shape, within in starts:
        for use in request.tracer.uses(start, within):
            function = returned_by(use.node)
            if function and function.text and not request.tracer.in_tests(function):
                yield function, shape, (ITEM, *use.within) if use.node.parent.kind == "Yield" else use.within


def takers(claimed: ClaimedReads) -> Iterator[Node]:
    """Each function of the project that is handed keywords or values which the migration edits at their source."""
    request, tracer = claimed.request, claimed.request.tracer
    around = (node for edit in claimed.edits for node in (edit.anchor, *edit.anchor.ancestors()))
    displays = [node for node in dict.fromkeys(around) if node.kind == "Dict" and not request.node.contains(node)]
    for made in (*displays, *(box.node for box in request.entries.boxes)):
        yield from (use.node.parent for use in tracer.uses_where(_enters_a_function, made))


def _enters_a_function(tracer: Tracer, use: Use) -> bool:
    return use.node.kind == "Param" and bool(use.node.parent.text) and not tracer.in_tests(use.node)
