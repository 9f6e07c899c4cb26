"""A loopback server that speaks Chat Completions and Responses, and refuses what the real one refuses.

with Server([Reply(text="hi")]) as server:
    client = OpenAI(base_url=server.base_url, api_key="dummy")
    ...
server.requests  # what it was sent
"""

from .loopback import Server
from .messages import Api, Citation, Reply, Request, ToolCall

__all__ = ["Api", "Citation", "Reply", "Request", "Server", "ToolCall"]
