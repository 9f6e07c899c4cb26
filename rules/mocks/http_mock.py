from migrator.rule import Example, Hold, Request, Rule, Steps
from migrator.rule.calls import Api

from .support.breaking import held_or_broken
from .support.survey import survey_for
from .support.wire import may_let_through

rule = Rule(
    "RM111",
    "http-mock",
    "A test answers the call's HTTP request",
    """
    A route for `/chat/completions`, a mock transport or a recorded cassette would not answer a request to
    `/responses`, so the test would fail or reach the real API. `fix` holds each call that such a test may run.

    `--break-tests` moves the call anyway and lists the tests, whose replies you then record or write afresh. It does
    not where the tests may let an unknown request through, as with `pass_through` or a `record_mode`, nor for the
    0.x SDK.
    """,
    Example(
        """
        def ask(question):
            client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": question}])
        """,
        files={
            "test_main.py": (
                "from main import ask\n\n\n"
                "def test_a_question_is_sent(respx_mock):\n"
                '    respx_mock.post("https://api.openai.com/v1/chat/completions").respond(json={})\n'
                '    ask("Hi")\n'
            )
        },
    ),
)


@rule.on("check", "bridge")
def is_not_intercepted(request: Request) -> Steps:
    if found := survey_for(request).intercepted.get(request):
        hold = Hold(*found, "Migrate the call by hand, and give the test replies of the Responses API.")
        # What intercepts the 0.x SDK's HTTP library does not see the current SDK's.
        is_open = request.site.api is Api.OLD_CHAT or request.requests.remember(may_let_through, request.node)
        yield hold if is_open else held_or_broken(request, hold)
