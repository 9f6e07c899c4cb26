from migrator.rule import ClaimedReads, Example, Hold, HoldError, Moves, Request, Requires, Rewrite, Rule, Steps
from migrator.rule.calls import Make
from migrator.rule.project import display
from migrator.rule.syntax import Node, place_of

from .support.breaking import by_hand, held_or_broken, shutting_chat
from .support.keywords import Keywords
from .support.methods import stand_in_for
from .support.reading import takers, written
from .support.sites import MockSite
from .support.survey import survey_for

rule = Rule(
    "RM104",
    "test-mock",
    "A test mocks the call",
    """
    A mock of Chat Completions no longer intercepts a migrated call, so the test would reach the real API. `fix`
    moves the mock with the calls that it covers: the patch's target or the fake client, the signature of a fake
    `create`, and each assertion on the keywords, which stays as strict as it was.

    A patch on the SDK's own class covers every call. A mock that cannot move holds its calls, and is named.
    So does a fake client that is built on `__getattr__`, and one whose `method_calls` or `mock_calls` a test reads.

    `--break-tests` is consent to move such a call anyway. The patch is still retargeted, so that no test reaches the
    network, and the summary lists the tests to repair. For a bridged call, Chat's method stays patched as well. A mock
    of the real client that cannot even be retargeted holds its calls in any case.
    """,
    Example(
        """
        def ask(question):
            client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": question}])
        """,
        """
        def ask(question):
            require_success(
                client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": question}], store=False)
            )
        """,
        files={
            "test_main.py": (
                "from unittest.mock import patch\n\nfrom main import ask\n\n\n"
                '@patch("main.client.chat.completions.create")\n'
                "def test_the_question_is_sent(create):\n"
                '    ask("Hi")\n'
                '    assert create.call_args.kwargs["messages"][0]["content"] == "Hi"\n'
            )
        },
    ),
)


@rule.checks_call
def can_move(request: Request) -> Steps:
    for mock in survey_for(request).mocks[request]:
        if mock.stuck and not mock.stays_offline:
            yield by_hand(mock.stuck)
        elif mock.stuck:
            yield held_or_broken(request, mock.stuck, can_bridge=mock.replaces_the_client)


@rule.bridges_call
def still_intercepts(request: Request) -> Steps:
    """The bridge leaves a client that is not the SDK's on Chat, so a wholly fake one goes on working."""
    yield from (_stays_on_chat(client.node) for client in request.clients if client.make is Make.FAKE)
    for mock in survey_for(request).mocks[request]:
        if mock.replaces_the_client:
            yield _stays_on_chat(mock.node)
            continue
        hold = Hold(mock.node, "This mock would not intercept a bridged call.")
        shutting = shutting_chat(mock.node) if mock.edits and request.method == "create" else None
        if shutting is None:
            yield by_hand(hold)
            continue
        yield _retargeted(mock)
        yield Rewrite(mock.node, "", shutting)
        if shutting:
            yield held_or_broken(request, hold)


def _stays_on_chat(fake: Node) -> Rewrite:
    note = (
        f"The bridge leaves the fake client in {display(fake.module.path)} on Chat, so its tests never reach Responses."
    )
    return Rewrite(fake, "", [], note=note)


@rule.tidies
def move_along(claimed: ClaimedReads) -> Steps:
    request = claimed.request
    mocks = survey_for(request).mocks[request]
    for client in request.clients:
        if not mocks and client.make is Make.FAKE and client.node.kind == "ClassDef":
            hold = Hold(client.node, "A test passes this fake client, which we cannot read.")
            yield held_or_broken(request, hold, can_bridge=True)
    for mock in mocks:
        for other in (other for other in mock.calls if other is not request):
            where = f"{other.node.module.path.name}:{place_of(other.node).line}"
            why = f"This mock also covers the call at {where}, which stays as it is."
            yield Requires(Moves(other), mock.node, why)
        yield _retargeted(mock)
        if _reads_the_raw_response(claimed):  # the SDK keeps that method from first use, so a patch may miss it
            hold = Hold(mock.node, "The migrated call reads the raw response, which this mock cannot give.")
            yield held_or_broken(request, hold, can_bridge=True) if mock.replaces_the_client else by_hand(hold)
        elif not mock.stuck:
            try:
                yield Rewrite(mock.node, "", Keywords(claimed, survey_for(request).as_seen_by(request, mock)).moved())
            except HoldError as error:
                yield held_or_broken(request, error.hold, can_bridge=True)


@rule.tidies
def arguments_are_not_watched(claimed: ClaimedReads) -> Steps:
    for function in dict.fromkeys(takers(claimed)):
        try:
            if stand_in_for(claimed.request.tracer, function).is_asked:
                raise HoldError(function, f"A test mocks `{function.text}`, and looks at arguments that would change.")
        except HoldError as error:
            yield held_or_broken(claimed.request, error.hold, can_bridge=True)


def _retargeted(mock: MockSite) -> Rewrite:
    message = "A test mocks Chat Completions" if mock.edits else ""
    return Rewrite(mock.node, message, mock.edits, "mock `responses` instead", answers_for_effects=True)


def _reads_the_raw_response(claimed: ClaimedReads) -> bool:
    request = claimed.request
    parses_raw = any(name.startswith(("require_finished", "require_parsed")) for name in written(claimed.edits))
    return bool(request.site.accessor) or parses_raw or request.method == "stream"
