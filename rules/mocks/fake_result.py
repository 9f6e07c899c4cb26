from collections.abc import Iterator

from migrator.rule import (
    ClaimedReads,
    Example,
    Fact,
    HasShape,
    HoldError,
    Provides,
    Read,
    Requires,
    Rewrite,
    Rule,
    Shape,
    Steps,
)
from migrator.rule.spec import CHUNK_ADAPTERS, Floor
from migrator.rule.syntax import Node
from migrator.rule.trace import ITEM, Box, Instance, Slots, Value, node_of

from .support.breaking import held_or_broken
from .support.fakes import Fakes
from .support.fields import KINDS
from .support.flow import resolved
from .support.methods import StandIn, stand_in_for
from .support.objects import material_of
from .support.reading import passers, written
from .support.survey import survey_for

rule = Rule(
    "RM110",
    "fake-result",
    "A test's fake result has Chat's shape",
    """
    A fake must supply whatever the rewritten code reads: `output_text`, `output`, `status`, the new usage names.
    `fix` reshapes it where the test builds it, whether it is a mock, a `SimpleNamespace`, a small class or a real
    `ChatCompletion`, and whether the code gets it from the call, from a patched function or as an argument.

    A fake that no Response can mimic, such as one with no choice or with several, holds the call, unless you
    pass `--break-tests`.
    """,
    Example(
        """
        def complete(question):
            return client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": question}])


        def ask(question):
            return complete(question).choices[0].message.content
        """,
        """
        def complete(question):
            return require_success(
                client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": question}], store=False)
            )


        def ask(question):
            return get_content(complete(question))
        """,
        files={
            "test_main.py": (
                "from unittest.mock import patch\n\nfrom main import ask\n\n\n"
                '@patch("main.complete")\n'
                "def test_the_text_is_returned(complete):\n"
                '    complete.return_value.choices[0].message.content = "Hello"\n'
                '    assert ask("Hi") == "Hello"\n'
            )
        },
    ),
)


class _TakesFakes(Fact, frozen=True):
    """This place expects its fakes in the shape of Responses."""

    node: Node


@rule.tidies
def reshape_fakes(claimed: ClaimedReads) -> Steps:
    fakes, passed_in = Fakes(claimed), list(_passed_in(claimed))
    yield from (Provides(HasShape(value, read.shape)) for read, value in passed_in)
    try:
        for stand_in, shape, within in _stand_ins(claimed):
            _reshape_results(claimed, fakes, stand_in, shape, within)
        for read, value in passed_in:
            if read.shape in KINDS and not _is_piece(claimed, value):
                for found in resolved(read.tracer, value):
                    fakes.one(found, read.base, KINDS[read.shape])
        edits = fakes.finish()
    except HoldError as error:
        yield held_or_broken(claimed.request, error.hold, can_bridge=True)
        return
    yield from (Provides(_TakesFakes(node)) for node in fakes.served)
    for node in fakes.handed_to:
        yield Requires(_TakesFakes(node), node, "The same fake also goes here, where it must keep Chat's shape.")
    floor = Floor.NESTED_MODELS if fakes.has_real_ones else ""
    for statement in dict.fromkeys(edit.anchor.statement for edit in edits):
        own = [edit for edit in edits if edit.anchor.statement is statement]
        is_shown = any(node.text == "choices" for node in own[0].anchor.walk()) and statement.kind != "ClassDef"
        message = "A fake has Chat's shape" if is_shown else ""
        yield Rewrite(own[0].anchor, message, own, "make it a fake Response", floor, answers_for_effects=True)


def _stand_ins(claimed: ClaimedReads) -> Iterator[tuple[StandIn, Shape, Slots]]:
    request, survey = claimed.request, survey_for(claimed.request)
    for mock in (mock for mock in survey.mocks[request] if not mock.stuck):
        yield survey.as_seen_by(request, mock), Shape.STREAM if request.streams else Shape.COMPLETION, ()
    for function, shape, within in dict.fromkeys(passers(claimed)):
        yield stand_in_for(request.tracer, function), shape, within


def _reshape_results(claimed: ClaimedReads, fakes: Fakes, stand_in: StandIn, shape: Shape, within: Slots) -> None:
    has_chunks = not CHUNK_ADAPTERS.isdisjoint(written(claimed.edits))
    for value, given in stand_in.replies:
        if shape is Shape.STREAM and not within and not has_chunks:
            fakes.stream(value, given)
        elif shape in KINDS and within in ((), (ITEM,)):
            (fakes.each if within else fakes.one)(value, given, KINDS[shape])
        else:
            raise HoldError(given, f"We cannot move this fake {shape.value}.")
    for root in stand_in.grown:
        if shape not in KINDS or within:
            raise HoldError(root, f"We cannot move this fake {shape.value}.")
        fakes.grown(root, KINDS[shape])


def _passed_in(claimed: ClaimedReads) -> Iterator[tuple[Read, Value]]:
    """The fakes that tests hand straight to code that reads a result, and the pieces of any fake that reach it."""
    tracer = claimed.request.tracer
    for read in claimed.reads:
        for value in tracer.origins(read.base):
            made = node_of(value)
            candidates = resolved(tracer, value) if made and tracer.in_tests(made) else []
            if any(isinstance(found, Instance) or material_of(tracer, found) for found in candidates):
                yield read, value


def _is_piece(claimed: ClaimedReads, value: Value) -> bool:
    """Whether a value comes out of a larger fake, and so moves with that."""
    tracer = claimed.request.tracer
    taken = (node for read in claimed.reads for node in (read.node, read.node.parent) if node is not read.base)
    if any(node.is_a("Attribute", "Subscript") and value in tracer.origins(node) for node in taken):
        return True
    boxes = (box for read in claimed.reads for box in tracer.origins(read.node) if isinstance(box, Box))
    return any(value in tracer.contents(box, ITEM) for box in boxes)
