from copy import copy

from msgspec.structs import replace

from migrator.rule import Example, Keyword, Request, Rule, Steps

from ..calls.endpoint import serves_responses
from .support.client import CONNECTION, OPTIONS, keyword_steps
from .support.survey import is_old

rule = Rule(
    "RM121",
    "old-keywords",
    "A keyword that only the 0.x SDK took",
    """
    `engine` and `deployment_id` are `model`, `request_timeout` is `timeout`, and `headers` is `extra_headers`.
    The old `timeout` only limited the wait for a model to warm up, and goes. `api_key`, `organization`,
    `api_base`, `api_type` and `api_version` move into a client that is built for the call.
    """,
    Example(
        """
        import openai


        def greet(key):
            openai.ChatCompletion.create(
                model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}], api_key=key, request_timeout=30
            )
        """,
        """
        def greet(key):
            require_success(
                openai.OpenAI(api_key=key).responses.create(
                    model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], timeout=30, store=False
                )
            )
        """,
        options="--upgrade-sdk",
    ),
)


@rule.setting(*CONNECTION, *OPTIONS)
def keyword(keyword: Keyword) -> Steps:
    request = keyword.request
    if is_old(request):
        yield from keyword_steps(request.tracer, keyword.entry, request.entries, keyword.removed())


@rule.checks_call
def own_server_serves_responses(request: Request) -> Steps:
    named = request.entries.named("api_base", "api_type", "api_version") if is_old(request) else []
    if given := {entry.key: [entry.value] for entry in named}:
        redirected = copy(request)
        redirected.clients = [replace(client, options=client.options | given) for client in request.clients]
        yield from serves_responses(redirected)
