"""The help beside a held call frees it when it is followed word for word.

Each program has lines that only it has before the edit, marked `-`, and lines that the edit adds, marked `+`.
"""

import pytest

from tests.harness import check
from tests.trees import plant

PREAMBLE = 'import json, os, openai\n\nclient = openai.OpenAI()\nhi = [{"role": "user", "content": "Hi"}]\n'
WORDS = {
    "CHAT(": 'client.chat.completions.create(model="gpt-5.5", ',
    "TEXT": "choices[0].message.content",
    "AZURE(": 'openai.AzureOpenAI(api_version="2025-04-01-preview", ',
    "OLD": 'openai.ChatCompletion.create(model="gpt-5.5", messages=hi)',
}

CURRENT_SDK = {
    "Take `azure_deployment` off the client and give it to each call as `model`": """
        -client = AZURE(azure_deployment=os.getenv("DEPLOYMENT"))
        -client.chat.completions.create(model=input(), messages=hi)
        +client = AZURE()
        +client.chat.completions.create(model=os.getenv("DEPLOYMENT"), messages=hi)
    """,
    "Use 2025-03-01-preview or later": """
        -client = openai.AzureOpenAI(api_version="2024-06-01")
        +client = openai.AzureOpenAI(api_version="2025-03-01-preview")
         CHAT(messages=hi)
    """,
    "End the address at the host for Azure's client, or in `/openai/v1/`": """
        -client = openai.OpenAI(base_url="https://a.openai.azure.com/openai/deployments/desk")
        +client = openai.OpenAI(base_url="https://a.openai.azure.com/openai/v1/")
         CHAT(messages=hi)
    """,
    "End it before that route": """
        -client = openai.OpenAI(base_url="https://api.openai.com/v1/chat/completions?")
        +client = openai.OpenAI(base_url="https://api.openai.com/v1")
         CHAT(messages=hi)
    """,
    "Give OpenAI's client its own call": """
         import groq
        -client = groq.Groq() if input() else client
        -CHAT(messages=hi)
        +if input():
        +    groq.Groq().chat.completions.create(model="open-70b", messages=hi)
        +else:
        +    CHAT(messages=hi)
    """,
    "Give the field another name": """
        -client.responses = []
        +client.replies = []
         CHAT(messages=hi)
    """,
    "or keep the client instead": """
        -registry.add(client.chat.completions)
        +registry.add(client)
         CHAT(messages=hi)
    """,
    "or call it here": """
        -pool.run(client.chat.completions.create, model="gpt-5.5", messages=hi)
        +pool.run(lambda: CHAT(messages=hi).TEXT)
    """,
    "Pass it where the call is made": """
         import functools
         history = json.loads(input())
        -ask = functools.partial(client.chat.completions.create, model="gpt-5.5", messages=history)
        +ask = functools.partial(client.chat.completions.create, model="gpt-5.5")
         history.append({"role": "user", "content": "Well?"})
        -ask()
        +ask(messages=history)
    """,
    "Choose another model": """
        -client.chat.completions.create(model="gpt-4o-search-preview", messages=hi)
        +CHAT(messages=hi)
    """,
    "Catch `APIStatusError` and test its `code`": """
         try:
             CHAT(messages=hi)
        -except openai.BadRequestError as error:
        -    if error.response.json()["error"]["innererror"]:
        +except openai.APIStatusError as error:
        +    if error.code in ("model_not_found", "context_length_exceeded", "content_filter"):
                 print("Refused")
    """,
    "Take it out, and record the calls with a library that knows Responses": """
        -import lunary
        -lunary.monitor(client)
        +import logfire
        +logfire.instrument_openai(client)
         CHAT(messages=hi)
    """,
    "or write the keywords in the call itself": """
         options = json.loads(input())
        -CHAT(messages=hi, **options)
        +CHAT(messages=hi, temperature=options["temperature"])
    """,
    "Take it out of the call": """
        -CHAT(messages=hi, label="greeting")
        +CHAT(messages=hi)
    """,
    "Keep it out of this dict": """
        -options = {"messages": hi, "label": "greeting"}
        +options = {"messages": hi}
         CHAT(**options)
    """,
    "Free that call, or give each its own dict": """
         options = {"reasoning_effort": "low"}
         CHAT(messages=hi, **options)
        +options_for_chat = {"reasoning_effort": "low"}
        -CHAT(messages=hi, n=2, **options)  # migrate-ignore
        +CHAT(messages=hi, n=2, **options_for_chat)  # migrate-ignore
    """,
    "Leave it out of the request": """
         hi.append({"role": "user", "content": "Well?", "avatar": "cat"})
        -CHAT(messages=hi)
        +CHAT(messages=[{"role": one["role"], "content": one["content"]} for one in hi])
    """,
    "Take `top_p` out, and set `temperature=0` in its place": """
        -CHAT(messages=hi, top_p=0)
        +CHAT(messages=hi, temperature=0)
    """,
    "Raise it to 16": """
        -CHAT(messages=hi, max_tokens=int(os.getenv("CAP", "1")))
        +CHAT(messages=hi, max_tokens=int(os.getenv("CAP", "16")))
    """,
    "Set only one": """
        -CHAT(messages=hi, max_tokens=100, max_completion_tokens=200)
        +CHAT(messages=hi, max_completion_tokens=200)
    """,
    "Keep it, with `# migrate-ignore`": """
        -CHAT(messages=hi, modalities=["text", "audio"])
        +CHAT(messages=hi, modalities=["text", "audio"])  # migrate-ignore
    """,
    "Keep only `tools`": """
         tools = [{"type": "function", "function": {"name": "clock"}}]
        -CHAT(messages=hi, tools=tools, functions=[{"name": "date"}])
        +CHAT(messages=hi, tools=[*tools, {"type": "function", "function": {"name": "date"}}])
    """,
    "Remove or move it": """
        -CHAT(messages=hi, tools=[{"type": "function", "function": {"name": "clock"}, "strict": True}])
        +CHAT(messages=hi, tools=[{"type": "function", "function": {"name": "clock", "strict": True}}])
    """,
    "Work it out in a statement of its own, and use the variable here": """
        -CHAT(messages=hi, n=(number := 1))
        +number = 1
        +CHAT(messages=hi, n=number)
         print(number)
    """,
    "or use only the fields that you need here, such as the text": """
         def ask():
        -    return CHAT(messages=hi)
        +    return CHAT(messages=hi).TEXT
    """,
    "Do without it": """
         reply = CHAT(messages=hi)
        -store(reply.system_fingerprint, reply.TEXT)
        +store(reply.TEXT)
    """,
    "Do without the field": """
         message = CHAT(messages=hi).choices[0].message
        -print(getattr(message, "reasoning_content", ""), message.content)
        +print(message.content)
    """,
    "Give the message a name and use only that": """
         reply = CHAT(messages=hi)
        -reply.TEXT = reply.TEXT.strip()
        -print(reply.TEXT)
        +message = reply.choices[0].message
        +message.content = message.content.strip()
        +print(message.content)
    """,
    "Make one call for each": """
        -reply = CHAT(messages=hi)
        -print(reply.TEXT, reply.choices[1].message.content)
        +print(CHAT(messages=hi).TEXT, CHAT(messages=hi).TEXT)
    """,
    "Take the id as it is": """
        -print(CHAT(messages=hi).id.removeprefix("chatcmpl-"))
        +print(CHAT(messages=hi).id)
    """,
    "Test the reply's tool calls instead of `finish_reason`": """
         tools = [{"type": "function", "function": {"name": "clock"}}]
         for chunk in CHAT(messages=hi, tools=tools, tool_choice=json.loads(input()), stream=True):
        -    print(chunk.choices[0].finish_reason == "stop")
        +    print(not chunk.choices[0].delta.tool_calls)
    """,
    'Pass `stream_options={"include_usage": True}`': """
         with client.chat.completions.stream(
        +    stream_options={"include_usage": True},
             model="gpt-5.5", messages=hi
         ) as stream:
             if usage := stream.get_final_completion().usage:
                 print(usage.prompt_tokens)
    """,
    "Read the chunks in a loop that skips those without choices": """
         client = AZURE()
         stream = CHAT(messages=hi, stream=True)
        -next(stream)
         for chunk in stream:
        +    if not chunk.choices:
        +        continue
             print(chunk.choices[0].delta.content)
    """,
    "Remove the comment": """
         reply = CHAT(messages=hi)
        -print(reply.usage.prompt_tokens)  # migrate-ignore
        +print(reply.usage.prompt_tokens)
    """,
}

OLD_SDK = {
    "Call it here": """
        -pool.run(openai.ChatCompletion.create, model="gpt-5.5", messages=hi)
        +pool.run(lambda: OLD.TEXT)
    """,
    "Make two calls of it": """
        -openai.ChatCompletion.create(model="gpt-5.5", messages=hi, stream=bool(input()))
        +if input():
        +    openai.ChatCompletion.create(model="gpt-5.5", messages=hi, stream=True)
        +else:
        +    OLD
    """,
    "Keep only the code for the current SDK": """
        -if openai.__version__ < "1":
        -    print("Please upgrade.")
         OLD
    """,
    "Read only the fields that you need": """
        -store(OLD["choices"][0]["message"])
        +store(OLD["choices"][0]["message"]["content"])
    """,
    "Set it once": """
         openai.api_type = "azure"
         openai.api_key = "key"
         openai.api_version = "2025-04-01-preview"
        -for region in ("east", "west"):
        -    openai.api_base = f"https://{region}.openai.azure.com"
        +openai.api_base = "https://west.openai.azure.com"
         OLD
    """,
    "Set `openai.api_base` instead": """
        -os.environ["OPENAI_API_BASE"] = "https://eu.api.openai.com/v1"
        +openai.api_base = "https://eu.api.openai.com/v1"
         OLD
    """,
    "Keep the value in a variable of your own": """
        -openai.api_base = "https://eu.api.openai.com/v1"
        -store(openai.api_base)
        +address = "https://eu.api.openai.com/v1"
        +openai.api_base = address
        +store(address)
         OLD
    """,
    "Give it a line of its own": """
        -openai.api_base, tries = "https://eu.api.openai.com/v1", 3
        +openai.api_base = "https://eu.api.openai.com/v1"
        +tries = 3
         OLD
    """,
    "Tell them apart with `except`": """
         try:
             OLD
        -except openai.error.OpenAIError as error:
        -    print({openai.error.APIConnectionError: "Down.", openai.error.Timeout: "Slow."}.get(type(error)))
        +except openai.error.APIConnectionError:
        +    print("Down.")
        +except openai.error.Timeout:
        +    print("Slow.")
    """,
    "Test for the class itself": """
         try:
             OLD
         except openai.error.OpenAIError as error:
        -    print(type(error).__name__ == "InvalidRequestError")
        +    print(isinstance(error, openai.error.InvalidRequestError))
    """,
    "Read it in a narrower handler": """
         try:
             OLD
        -except openai.error.OpenAIError as error:
        +except openai.error.RateLimitError as error:
             print(error.headers.get("retry-after"))
    """,
    "or use a class of your own": """
        +class Empty(Exception):
        +    pass
         if not OLD.TEXT:
        -    raise openai.error.APIError("Empty", http_status=500)
        +    raise Empty("Empty")
    """,
}


def held_calls(folder, program, left_out, is_old):
    lines = (line.removeprefix(" " * 8) for line in program.splitlines())
    code = "".join(f"{line[1:]}\n" for line in lines if not line.startswith(left_out))
    for word, meaning in WORDS.items():
        code = code.replace(word, meaning)
    plant(folder, {"main.py": (PREAMBLE.replace("client = openai.OpenAI()\n", "") if is_old else PREAMBLE) + code})
    findings = check(folder, "--upgrade-sdk")
    return [finding for finding in findings if finding["is_call"] and finding["outcome"] == "held"]


@pytest.mark.parametrize("words", [*CURRENT_SDK, *OLD_SDK])
def test_following_the_help_frees_the_call(tmp_path, words):
    program, is_old = (CURRENT_SDK | OLD_SDK)[words], words in OLD_SDK
    assert words in held_calls(tmp_path, program, "+", is_old)[0]["blocker"]["way_forward"]
    assert [call["blocker"]["reason"] for call in held_calls(tmp_path, program, "-", is_old)] == []
