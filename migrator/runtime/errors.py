"""Errors that Responses reports in another way than Chat did."""

from collections.abc import Generator
from contextlib import contextmanager

import openai


@contextmanager
def unknown_model_as_404() -> Generator[None, None, None]:
    """Responses answers an unknown model with 400. Raise Chat's `NotFoundError`."""
    try:
        yield
    except openai.BadRequestError as error:
        if error.code != "model_not_found":
            raise
        reply, body = error.response, error.body
        reply.status_code = 404
        raise openai.NotFoundError(error.message, response=reply, body=body) from None
