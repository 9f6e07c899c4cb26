import openai
import pydantic
import pytest

from migrator.runtime.finished import require_finished, require_finished_async, require_parsed
from migrator.runtime.reads import get_refusal
from migrator.verify.server import Reply, ToolCall


class City(pydantic.BaseModel):
    name: str


REQUEST = {"model": "m", "input": "Where?", "text_format": City}


@pytest.fixture(params=["sync", "async"])
def parse(request, client, run_async):
    if request.param == "sync":
        return lambda: require_finished(client.responses.with_raw_response.parse(**REQUEST))
    return lambda: run_async(lambda client: require_finished_async(client.responses.with_raw_response.parse(**REQUEST)))


@pytest.mark.parametrize(
    ("reply", "parsed"),
    [
        (Reply(text='{"name": "Oslo"}'), City(name="Oslo")),
        (Reply(text='{"name": "Oslo"}', commentary="Thinking."), City(name="Oslo")),
        (Reply(commentary='{"name": "Oslo"}', calls=[ToolCall("look_up")]), City(name="Oslo")),
        (Reply(commentary="Looking.", calls=[ToolCall("look_up")]), None),
        (Reply(text=""), None),
        (Reply(refusal="No."), None),
        (Reply(refusal="No.", commentary="Thinking."), None),
    ],
)
def test_a_finished_reply_is_parsed(server, parse, reply, parsed):
    server.play([reply])
    response = parse()
    assert (response.output_parsed, response._request_id) == (parsed, "req_sample")
    assert get_refusal(response) == reply.refusal


@pytest.mark.parametrize("text", ['{"na', None, '{"name": "Oslo"}'])
@pytest.mark.parametrize(
    ("cut", "error"),
    [("length", openai.LengthFinishReasonError), ("content_filter", openai.ContentFilterFinishReasonError)],
)
def test_a_cut_off_reply_raises_as_on_chat(server, parse, text, cut, error):
    server.play([Reply(text=text, cut=cut)])
    with pytest.raises(error) as raised:
        parse()
    choice = raised.value.completion.choices[0]
    assert (choice.finish_reason, choice.message.content) == (cut, text or ("" if cut == "length" else None))
    assert raised.value.completion.usage.completion_tokens == 11


@pytest.mark.parametrize("reply", [Reply(text='{"na', cut="length"), Reply(cut="content_filter"), Reply(failed=True)])
def test_the_plain_check_parses_only_a_whole_reply(server, client, reply):
    server.play([reply])
    with pytest.raises(RuntimeError, match=reply.cut.replace("length", "max_output") if reply.cut else "server_error"):
        require_parsed(client.responses.with_raw_response.parse(**REQUEST))


def test_a_wrong_answer_still_fails_validation(server, parse):
    server.play([Reply(text='{"town": "Oslo"}')])
    with pytest.raises(pydantic.ValidationError):
        parse()
