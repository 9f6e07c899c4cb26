from migrator.rule import Example, Keyword, Rule, Steps

from .support.call import CALL, Call
from .support.ownership import other_keyword_user

rule = Rule(
    "RM502",
    "include-usage",
    "Responses refuses `include_usage`",
    """
    The server answers with a 400. The usage is always on the response of the stream's last event.
    """,
    Example(
        """
        client.responses.create(
            model="gpt-5.5", input="Hi", stream=True, stream_options={"include_usage": True}, store=False
        )
        """,
        """
        client.responses.create(
            model="gpt-5.5", input="Hi", stream=True, store=False
        )
        """,
    ),
)


@rule.on(CALL)
def option(call: Call) -> Steps:
    for options in call.given("stream_options"):
        for entry in options.known.named("include_usage"):
            keyword, obstacle = options.keyword, None
            edits = [Keyword(call.request, entry).removed()]
            if options.known.keys == {"include_usage"} and keyword.value is options.node:
                edits, obstacle = [Keyword(call.request, keyword).removed()], other_keyword_user(call.request, keyword)
            yield from options.repair(rule.summary, "remove it", edits, obstacle, at=entry.holder)
