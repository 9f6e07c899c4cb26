from migrator.rule import Example, Hold, Request, Rule, Steps

from .support.survey import survey_for

rule = Rule(
    "RM111",
    "http-mock",
    "A test answers the call's HTTP request",
    """
    A route for `/chat/completions`, a mock transport or a recorded cassette would not answer a request to
    `/responses`, so the test would fail or reach the real API. `fix` holds each call that such a test may run.
    Take the test out, migrate, and then record or write its replies afresh.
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


@rule.checks_call
def is_not_intercepted(request: Request) -> Steps:
    if found := survey_for(request).intercepted.get(request):
        yield Hold(*found, "Migrate the call by hand, and give the test replies of the Responses API.")
