import asyncio

import openai
import pytest

from migrator.verify.server import Reply, Server


@pytest.fixture(scope="session")
def listening():
    with Server() as server:
        yield server


@pytest.fixture
def server(listening):
    listening.play([Reply(text="Hello.")])
    return listening


@pytest.fixture(scope="session")
def client(listening):
    with openai.OpenAI(base_url=listening.base_url, api_key="dummy") as client:
        yield client


@pytest.fixture(scope="session")
def run_async(listening):
    """Runs `main(client)` with an async client."""
    with asyncio.Runner() as runner:
        client = openai.AsyncOpenAI(base_url=listening.base_url, api_key="dummy")
        yield lambda main: runner.run(main(client))
        runner.run(client.close())
