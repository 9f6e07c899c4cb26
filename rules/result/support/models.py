"""What the models from before reasoning never send, so that code need not allow for it."""

from migrator.rule import Request
from migrator.rule.calls import is_only_shown, is_plain
from migrator.rule.spec import PLAIN_MODELS
from migrator.rule.syntax import Node


def may_reason(request: Request) -> bool:
    models = request.literals("model")
    return not models or not all(isinstance(model, str) and model.startswith(PLAIN_MODELS) for model in models)


def tells_commentary(request: Request, texts: list[Node]) -> bool:
    return may_comment(request) and not all(is_only_shown(request, text) for text in texts)


def may_comment(request: Request) -> bool:
    """Whether a reply may hold commentary. On any server but OpenAI's, a name may stand for another model."""
    return may_reason(request) or not all(is_plain(request.tracer, client) for client in request.clients)
