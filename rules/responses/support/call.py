"""A Responses call with all that flows into and out of it: what the rules for Responses code are shown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from migrator.rule import Hold, Topic
from migrator.rule.calls import Entry, Request, addresses, is_absent, is_azure, is_on_azure
from migrator.rule.spec import JSON_PARSERS, ResultPart
from migrator.rule.syntax import Field, Node, builtin_call, comparison_of, conditions, frame_of, is_in_try, is_target
from migrator.rule.trace import Box, Invocation, writes_through

from .guards import has_fallback
from .inputs import Sent, elements, lists, presumed_elements, values
from .outputs import Outputs, Piece, ResultUse
from .ownership import keyword_arrives
from .typed import Typed

_REASONING_MODELS = re.compile(r"o\d|gpt-(?:[5-9]|oss)(?!.*-chat)")
_REASON_ONLY_IF_ASKED = re.compile(r"gpt-5\.[124]\b")


class Review:
    """The calls under review. A reader can be shared, so their results are traced together."""

    def __init__(self, requests: list[Request]) -> None:
        self.calls = [Call(request, self) for request in requests]
        self.by_request = {call.request: call for call in self.calls}

    @cached_property
    def outputs(self) -> Outputs:
        return Outputs(self.calls[0].tracer, list(self.by_request))

    @cached_property
    def typed(self) -> Typed:
        return Typed(self.calls[0].tracer, [call.request for call in self.calls if not call.is_beta])


class Call:
    def __init__(self, request: Request, review: Review) -> None:
        self.request, self.review = request, review
        self.node, self.tracer = request.node, request.tracer

    def keywords(self, *keys: str) -> list[Entry]:
        """The keywords of these names that get as far as the call."""
        named = self.request.entries.named(*keys)
        return [e for e in named if not e.box or keyword_arrives(self.request, e.box.node, e.holder, e.key)]

    def given(self, *keys: str) -> list[Sent]:
        return [sent for entry in self.keywords(*keys) for sent in values(self.request, entry.value, entry)]

    def listed(self, *keys: str) -> list[Sent]:
        return [sent for entry in self.keywords(*keys) for sent in elements(self.request, entry.value, entry)]

    def lacks(self, *keys: str) -> bool:
        """Whether it is certain that none of these keywords is set."""
        return not self.request.entries.gaps and all(is_absent(sent.value) for sent in self.given(*keys))

    @cached_property
    def items(self) -> list[Sent]:
        presumed = (presumed_elements(self.request, entry) for entry in self.keywords("input", "messages"))
        return [*self.listed("input", "messages"), *(sent for found in presumed for sent in found)]

    @cached_property
    def histories(self) -> list[Box]:
        return [box for entry in self.keywords("input", "messages") for box in lists(self.request, entry.value)]

    @cached_property
    def parts(self) -> list[Sent]:
        return [part for item in self.items for key in ("content", "output") for part in item.under(key, each=True)]

    @cached_property
    def tools(self) -> list[Sent]:
        return self.listed("tools")

    @cached_property
    def formats(self) -> list[Sent]:
        return [*(form for text in self.given("text") for form in text.under("format")), *self.given("response_format")]

    @property
    def offers_functions(self) -> bool:
        is_off = self.request.literals("tool_choice") == ["none"]
        return not is_off and any(tool.only("type") in ("function", "custom") for tool in self.tools)

    @property
    def forces_a_tool(self) -> bool:
        """Whether each reply must call one of the program's own tools."""
        has_only_functions = all(tool.only("type") in ("function", "custom") for tool in self.tools)
        forced = [
            one.only("type") in ("function", "custom") or (one.node.string == "required" and has_only_functions)
            for one in self.given("tool_choice")
        ]
        return bool(forced) and all(forced) and self.offers_functions

    @property
    def reasons(self) -> bool:
        """Whether the reply is known to hold reasoning items."""
        efforts = {sent.only("effort") for sent in self.given("reasoning") if sent.seen}
        if efforts:
            return efforts != {"none"}
        models = (model for model in self.request.literals("model") if isinstance(model, str))
        return any(_REASONING_MODELS.match(model) and not _REASON_ONLY_IF_ASKED.match(model) for model in models)

    @property
    def goes_to_openai(self) -> bool:
        """Other hosts have their own models and defaults."""
        return not any(
            "Azure" in client.name
            or "Bedrock" in client.name
            or "provider" in client.options
            or any(not address.host.endswith("api.openai.com") for address in addresses(self.tracer, client))
            for client in self.request.clients
        )

    @property
    def has_openais_api(self) -> bool:
        """Whether the server is OpenAI's or Azure's, which take the same requests and give the same replies."""
        clients = self.request.clients
        is_azures = all(
            is_azure(self.tracer, one) or any(map(is_on_azure, addresses(self.tracer, one))) for one in clients
        )
        return not self.is_beta and (self.goes_to_openai or is_azures)

    @property
    def is_beta(self) -> bool:
        """`client.beta.responses` has types of its own."""
        return self.request.site.client.text == "beta"

    @property
    def typed(self) -> Typed:
        return self.review.typed

    @cached_property
    def typed_reads(self) -> list[tuple[Node, Field]]:
        return self.typed.reads(self.request)

    @property
    def outputs(self) -> Outputs:
        return self.review.outputs

    def piece(self, sent: Sent, part: ResultPart) -> Piece | None:
        """What a value that is sent was in an earlier result, if it was this part of one."""
        found = self.outputs.pieces.get(sent.value)
        return found if found and found.shape is part else None

    @cached_property
    def replayed(self) -> list[Sent]:
        return [item for item in self.items if self.piece(item, ResultPart.ITEM)]

    @cached_property
    def earlier(self) -> list[Call]:
        """The calls that `previous_response_id` may name, if we know them all."""
        return self._named_by([entry.value for entry in self.keywords("previous_response_id")])

    @property
    def retrieves(self) -> bool:
        return self.request.method == "retrieve"

    @cached_property
    def makers(self) -> list[Call]:
        """The calls whose keywords shaped the result: this one, or those whose id it is given. Empty if unknown."""
        if not self.retrieves:
            return [self]
        named = self._named_by([*self.node.positional[:1], *(entry.value for entry in self.keywords("response_id"))])
        return [call for call in named if not call.retrieves]

    def _named_by(self, ids: list[Node]) -> list[Call]:
        pieces = (piece for node in ids for piece in self.outputs.pieces_at(node, ResultPart.ID))
        return list(dict.fromkeys(self.review.by_request[request] for piece in pieces for request in piece.requests))

    def uses(self, *parts: ResultPart) -> list[ResultUse]:
        return [use for use in self.outputs.results[self.request].uses if use.shape in parts]

    def reads(self, part: ResultPart, *names: str) -> list[tuple[ResultUse, Field]]:
        return [(use, found) for use in self.uses(part) if (found := use.field) and found.name in names]

    def escapes(self, *parts: ResultPart) -> bool:
        """Whether code that we do not read gets these, so that we cannot say what is never done with them."""
        return not self.outputs.results[self.request].escaped.isdisjoint(parts)

    def misreads(self, part: ResultPart, name: str, *instead: str) -> Iterator[tuple[ResultUse, Field]]:
        """Reads of a field that Responses lacks, but not in code that is ready for that and reads `instead`."""
        if self._is_added(part, name):
            return
        for use, found in self.reads(part, name):
            is_blind = not _is_probe(found) and not any(conditions(found.node)) and not is_in_try(found.node)
            if not is_blind and self._tries_both(use, found, instead):
                continue
            if self.outputs.is_sure(use.node) or (is_blind and self.outputs.is_handed_over(use.node)):
                yield use, found

    def _is_added(self, part: ResultPart, name: str) -> bool:
        """Whether the program itself sets a field of this name on the result."""
        holders = [use.node for use in self.uses(part)]
        is_set = any(node.parent.text == name and is_target(node.parent) for node in holders)
        setters = filter(None, (builtin_call(node, "setattr") for node in holders))
        is_set = is_set or any(key.string in (None, name) for setter in setters for key in setter.positional[1:2])
        return is_set or any(edge.put == (name,) for node in holders for edge in writes_through(node))

    def _tries_both(self, use: ResultUse, read: Field, instead: tuple[str, ...]) -> bool:
        frame = frame_of(use.node)
        nearby = [s for s in self.uses(use.shape) if frame_of(s.node) is frame and s.dump is use.dump]
        fields = [field for other in nearby if (field := other.field) and field.name in (read.name, *instead)]
        others = [field for field in fields if field.name != read.name]
        is_asked = any(builtin_call(one.node, "isinstance") or _is_searched(one.node, fields) for one in nearby)
        if is_asked or is_in_try(read.node):
            return bool(others)
        is_one_expression = _is_probe(read) and any(other.node.statement is read.node.statement for other in others)
        return is_one_expression or (bool(others) and any(_is_probe(f) and has_fallback(f.node) for f in fields))

    def mixed(self, use: ResultUse) -> Hold | None:
        return None if self.outputs.is_sure(use.node) else Hold(use.node, "Other values reach this code too")

    def parses(self, part: ResultPart) -> list[Node]:
        """The calls that parse these as JSON with no handler around them."""
        calls = (use.node.parent.parent for use in self.uses(part) if use.node.parent.is_in("Call", "args"))
        return [call for call in calls if call["func"].text in JSON_PARSERS and not self._is_handled(call)]

    def _is_handled(self, node: Node) -> bool:
        function = frame_of(node)
        callers = self.tracer.callers(function) if function.kind == "FunctionDef" else []
        return is_in_try(node) or any(isinstance(one, Invocation) and is_in_try(one.call) for one in callers)

    @property
    def looks_at_items(self) -> bool:
        items = self.uses(ResultPart.ITEM)
        is_read = any(use.field or builtin_call(use.node, "isinstance") for use in items)
        is_matched = any(use.node.is_in("Match", "subject") for use in items)
        return (
            is_read
            or is_matched
            or bool(self.reads(ResultPart.RESPONSE, "choices", "tool_calls"))
            or self.escapes(ResultPart.OUTPUT, ResultPart.ITEM)
        )

    @property
    def looks_at_status(self) -> bool:
        is_read = self.reads(ResultPart.RESPONSE, "status", "incomplete_details") or self.reads(
            ResultPart.ITEM, "status"
        )
        return bool(is_read) or self.escapes(ResultPart.RESPONSE)


CALL = Topic("calls", lambda requests: Review(requests).calls)


def _is_probe(field: Field) -> bool:
    return field.spelling in ("hasattr", "get") or field.default is not None


def _is_searched(dump: Node, fields: list[Field]) -> bool:
    """Whether the code asks `"name" in dump` for one of these fields."""
    compared = comparison_of(dump) if dump.role == "comparator" else None
    return compared is not None and any(compared.other.string == field.name for field in fields)
