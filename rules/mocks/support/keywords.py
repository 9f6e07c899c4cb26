"""Moves what tests say about a call's keywords: in assertions, and in the signatures of fakes."""

from __future__ import annotations

from migrator.rule import ClaimedReads, HoldError
from migrator.rule.calls import is_harmless
from migrator.rule.edit import Addition, Edit, Layer, Removal, add_pair, pairs_of, rename, replace, wrap
from migrator.rule.spec import RENAMED
from migrator.rule.syntax import NOT_CONSTANT, Field, Node, builtin_call, field_read, is_tested, variable_of

from .flow import final_uses
from .methods import StandIn
from .objects import key_of
from .sent import Sent, assertion_on, expected_beside

_AS_A_WHOLE = "The test uses the call's keywords as a whole."
_COPIERS = ("dict", "copy", "deepcopy", "update")


class Keywords:
    def __init__(self, claimed: ClaimedReads, stand_in: StandIn) -> None:
        self.request, self.tracer = claimed.request, claimed.request.tracer
        self.sent = Sent(claimed, stand_in.functions)
        self.stand_in = stand_in
        self.edits = self.sent.edits
        gone = {edit.anchor for edit in claimed.edits if isinstance(edit, Removal)}
        found = self.request.entries.found
        kept = {entry.key for entry in found if gone.isdisjoint((entry.holder, entry.holder.statement))}
        self.removed = ({entry.key for entry in found} - kept) | claimed.left_out
        additions = (edit for edit in claimed.edits if isinstance(edit, Addition) and edit.anchor is self.request.node)
        self.added = {str(edit.parts[0]).rstrip("="): edit.parts[1:] for edit in additions}
        self.renamed = dict(RENAMED)
        if "text_format" in self.sent.new:
            self.renamed["response_format"] = "text_format"
        if "verbosity" in self.removed and self.request.may_set("verbosity"):
            self.removed.remove("verbosity")  # it has joined the format

    def moved(self) -> list[Edit]:
        for function in self.stand_in.functions:
            self._signature(function)
        for node in self.stand_in.keywords:
            self._dict(node)
        for call in self.stand_in.expectations:
            self._expectation(call)
        return self.edits

    def _refuse_lost(self, node: Node, key: str) -> None:
        if key in self.removed or key in ("logprobs", *self.added):
            raise HoldError(node, f"The test looks at `{key}`, which the migrated call sets differently.")

    def _expectation(self, holder: Node) -> None:
        """A call or a dict that lists every keyword, and so stays just as strict."""
        if holder.is_empty("Dict"):
            return
        keys, outers = set(), []
        for pair in pairs_of(holder):
            key, name = key_of(pair), pair.get("key") or pair
            if not key and not pair.mark and pair.kind == "Arg":
                continue  # `self`, under `autospec`
            if not key:
                raise HoldError(pair, "We cannot tell which keywords the test expects.")
            keys.add(key)
            if key in self.removed:
                is_as_sent = pair["value"].constant in (NOT_CONSTANT, *self.request.literals(key))
                if not (is_as_sent or self.request.settings.drop):
                    self._refuse_lost(pair, key)
                self.edits.append(Removal(pair))
                continue
            if key == "logprobs":
                self._refuse_lost(pair, key)
            self.sent.expected(pair["value"], key)
            outer, _, inner = self.renamed.get(key, key).partition(".")
            if outer in outers:
                raise HoldError(pair, f"Two of the expected keywords must join in one `{outer}`.")
            outers.append(outer)
            self.edits += [rename(name, outer)] if outer != key else []
            self.edits += [wrap(pair["value"], [f'{{"{inner}": '], ["}"], layer=Layer.ENCLOSE)] if inner else []
        if "store" not in keys | self.added.keys() and not self.request.always_sets("store"):
            self.edits.append(add_pair(holder, "store", "False"))
        self.edits += [add_pair(holder, key, *value) for key, value in self.added.items() if key not in keys]

    def _signature(self, function: Node) -> None:
        parameters = function.all("params")
        for parameter in parameters:
            key = parameter.text
            if parameter.mark == "**":
                self._dict(parameter)
            elif key in self.removed and (variable_of(parameter).reads or not parameter.get("default")):
                self._refuse_lost(parameter, key)
            elif key in self.renamed:
                self._parameter(parameter, self.renamed[key])
        if parameters and all(parameter.mark != "**" for parameter in parameters):
            missing = [key for key in ("store", *self.added) if all(node.text != key for node in parameters)]
            for key in dict.fromkeys(missing):
                self.edits.append(
                    wrap(parameters[-1], [], [f", {key}=None"], layer=Layer.ENCLOSE, order=int(key == "store"))
                )

    def _parameter(self, parameter: Node, new: str) -> None:
        reads = variable_of(parameter).reads
        name, _, inner = new.partition(".")
        is_taken = any(parameter.parent.contains(node) for node in parameter.module.names[name])
        if is_taken or (inner and reads) or len(variable_of(parameter).definitions) > 1:
            raise HoldError(parameter, f"We cannot rename this parameter to `{name}`.")
        self.edits += [rename(node, name) for node in (parameter, *reads)]
        self.sent.inspected(parameter, parameter.text)

    def _dict(self, start: Node) -> None:
        # Any key would do: the trace then also follows the dict's copies.
        for use in final_uses(self.tracer, start, ("messages",)):
            node = use.node
            if not use.within or not self.tracer.in_tests(node):
                continue
            compared, expected = assertion_on(node), expected_beside(node)
            if len(use.within) > 1:  # a list of such dicts
                if expected and expected.kind == "List" and all(item.kind == "Dict" for item in expected.children):
                    for item in expected.children:
                        self._expectation(item)
                elif not is_harmless(use):
                    raise HoldError(node, _AS_A_WHOLE)
            elif (found := field_read(node)) and found.spelling in ("key", "get"):
                self._read(found)
            elif compared and compared.operator in ("In", "NotIn") and compared.other.string:
                self._membership(compared.other, compared.operator)
            elif expected and expected.kind == "Dict":
                self._expectation(expected)
            elif not (_is_copied(node) or is_tested(node) or builtin_call(node, "print")):
                raise HoldError(node, _AS_A_WHOLE)

    def _membership(self, key: Node, operator: str) -> None:
        name = key.string or ""
        if operator == "In" or name not in self.removed:
            self._refuse_lost(key, name)
        if name in self.renamed:
            self.edits.append(rename(key, self.renamed[name].partition(".")[0]))

    def _read(self, found: Field) -> None:
        self._refuse_lost(found.node, found.name)
        self.sent.inspected(found.node, found.name)
        outer, _, inner = self.renamed.get(found.name, "").partition(".")
        if not outer or not found.key:
            return
        if not inner:
            self.edits.append(rename(found.key, outer))
        elif found.spelling == "key":
            self.edits.append(replace(found.key, f'"{outer}"]["{inner}"'))
        else:
            self.edits.append(replace(found.key, f'"{outer}", {{}}).get("{inner}"'))


def _is_copied(node: Node) -> bool:
    parent = node.parent
    called = parent.parent["func"].text if parent.kind == "Arg" else parent.text
    return called in _COPIERS or parent.kind == "StarredDictElement"
