from migrator.rule import ClaimedReads, Example, Hold, HoldError, Moves, Request, Requires, Rewrite, Rule, Steps
from migrator.rule.calls import Make
from migrator.rule.syntax import place_of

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

BY_HAND = "Migrate the mock and the call by hand."


@rule.checks_call
def can_move(request: Request) -> Steps:
    for mock in survey_for(request).mocks[request]:
        if stuck := mock.stuck:
            yield Hold(stuck.node, stuck.reason, BY_HAND, can_bridge=mock.replaces_the_client)


@rule.bridges_call
def still_intercepts(request: Request) -> Steps:
    """The bridge leaves a client that is not the SDK's on Chat, so a wholly fake one goes on working."""
    for mock in survey_for(request).mocks[request]:
        if not mock.replaces_the_client:
            yield Hold(mock.node, "This mock would not intercept a bridged call.", BY_HAND)


@rule.tidies
def move_along(claimed: ClaimedReads) -> Steps:
    request = claimed.request
    mocks = survey_for(request).mocks[request]
    for client in request.clients:
        if not mocks and client.make is Make.FAKE and client.node.kind == "ClassDef":
            yield Hold(client.node, "A test passes this fake client, which we cannot read.", BY_HAND, can_bridge=True)
    for mock in mocks:
        try:
            yield from _moved(claimed, mock)
        except HoldError as error:
            yield Hold(error.hold.node, error.hold.reason, BY_HAND, can_bridge=True)


@rule.tidies
def arguments_are_not_watched(claimed: ClaimedReads) -> Steps:
    for function in dict.fromkeys(takers(claimed)):
        try:
            if stand_in_for(claimed.request.tracer, function).is_asked:
                raise HoldError(function, f"A test mocks `{function.text}`, and looks at arguments that would change.")
        except HoldError as error:
            yield Hold(error.hold.node, error.hold.reason, BY_HAND, can_bridge=True)


def _moved(claimed: ClaimedReads, mock: MockSite) -> Steps:
    request = claimed.request
    parses_raw = any(name.startswith(("require_finished", "require_parsed")) for name in written(claimed.edits))
    is_raw = request.site.accessor or parses_raw
    if is_raw or request.method == "stream":
        raise HoldError(mock.node, "The migrated call reads the raw response, which this mock cannot give.")
    for other in (other for other in mock.calls if other is not request):
        where = f"{other.node.module.path.name}:{place_of(other.node).line}"
        yield Requires(Moves(other), mock.node, f"This mock also covers the call at {where}, which stays as it is.")
    yield Rewrite(
        mock.node, "A test mocks Chat Completions", mock.edits, "mock `responses` instead", answers_for_effects=True
    )
    yield Rewrite(mock.node, "", Keywords(claimed, survey_for(request).as_seen_by(request, mock)).moved())
