"""Frameworks that call Chat Completions for a program, and how each is switched to Responses.

Read from the source of openai-agents 0.30.0, langchain 1.7.1, langchain-openai 1.8.11, pydantic-ai 2.85.0,
llama-index-llms-openai 0.9.1, instructor 1.18.0, litellm 1.115.1, haystack-ai 3.4.1 and semantic-kernel 1.45.0.
"""

from collections.abc import Mapping
from typing import NamedTuple

UNKNOWN = "?"  # stands for an argument's value that the project does not show


class Entrance(NamedTuple):
    """Classes or functions that lead to Chat. A pattern is matched at the start of an argument's value, as text."""

    module: str  # or one that holds it
    names: tuple[str, ...]
    switch: str
    first: str = "model"  # the keyword of the first positional argument
    only_if: Mapping[str, str] = {}  # some value of each of these arguments must match
    unless: Mapping[str, str] = {}  # all values of one of these match where it goes to Responses, or to another vendor
    before: str = ""  # the release from which it leads to Responses
    setting: str = ""  # an attribute of the package that switches all such calls


class Framework(NamedTuple):
    name: str
    words: tuple[str, ...]  # a file that uses it holds one of these
    traps: str
    entrances: tuple[Entrance, ...]
    distributions: tuple[str, ...] = ()  # where an entrance depends on the release


_SET = r"(?!None$)"
_RESPONSES_ONLY = r".*(?:codex|gpt-5[.\d]*-pro)"
_OPENAI_MODEL = r"gpt-|o\d|chatgpt|ft:|\?"
_LANGCHAIN_SWITCH = "Pass `use_responses_api=True, store=False`."
_LANGCHAIN_SWITCHED = {
    "use_responses_api": "True",
    "use_previous_response_id": "True",
    "output_version": "responses/v1",
    "model": _RESPONSES_ONLY,
    **dict.fromkeys(("reasoning", "include", "truncation", "context_management"), _SET),
}
_LANGCHAIN_OPENAI = rf"(?:azure_)?openai\b|{_OPENAI_MODEL}"
_INSTRUCTOR_SWITCH = "Pass `mode=instructor.Mode.RESPONSES_TOOLS`."
_INSTRUCTOR_SWITCHED = {"mode": r".*\.RESPONSES_TOOLS"}

FRAMEWORKS = (
    Framework(
        "The Agents SDK",
        ("OpenAIChatCompletionsModel", "chat_completions", "use_responses"),
        "Replies are stored, now on Azure too, unless you pass `ModelSettings(store=False)`."
        " `frequency_penalty` and `presence_penalty` are no longer sent.",
        (
            Entrance("agents", ("OpenAIChatCompletionsModel",), "Use `OpenAIResponsesModel`."),
            Entrance("agents", ("set_default_openai_api",), 'Pass `"responses"`.', "api", {"api": "chat_completions"}),
            Entrance("agents", ("OpenAIProvider",), "Pass `use_responses=True`.", only_if={"use_responses": "False"}),
            Entrance(
                "agents",
                ("MultiProvider",),
                "Pass `openai_use_responses=True`.",
                only_if={"openai_use_responses": "False"},
            ),
        ),
    ),
    Framework(
        "LangChain",
        ("langchain",),
        "Without `store=False`, replies are stored. A reply's `content` becomes a list of blocks, so read `text`."
        " `stop` is dropped in silence.",
        (
            Entrance(
                "langchain_openai", ("ChatOpenAI", "AzureChatOpenAI"), _LANGCHAIN_SWITCH, unless=_LANGCHAIN_SWITCHED
            ),
            Entrance(
                "langchain.chat_models",
                ("init_chat_model",),
                _LANGCHAIN_SWITCH,
                unless={
                    **_LANGCHAIN_SWITCHED,
                    "model": f"{_RESPONSES_ONLY}|(?!{_LANGCHAIN_OPENAI})",
                    "model_provider": f"(?!None$|{_LANGCHAIN_OPENAI})",
                },
            ),
            Entrance(
                "langchain.agents",
                ("create_agent",),
                "Give it `init_chat_model(..., use_responses_api=True, store=False)` in place of the model's name.",
                only_if={"model": r"(?:azure_)?openai:|gpt-|o\d"},
                unless={"model": _RESPONSES_ONLY},
            ),
            *(
                Entrance(
                    module, ("ChatOpenAI", "AzureChatOpenAI"), f"Import it from `langchain_openai`. {_LANGCHAIN_SWITCH}"
                )
                for module in ("langchain.chat_models", "langchain_community.chat_models")
            ),
        ),
    ),
    Framework(
        "pydantic-ai",
        ("pydantic_ai",),
        "Replies are stored unless you pass `OpenAIResponsesModelSettings(openai_store=False)`.",
        (
            Entrance(
                "pydantic_ai",
                ("OpenAIChatModel", "OpenAIModel"),
                "Use `OpenAIResponsesModel`.",
                unless={"provider": r"(?!\?|openai|azure|gateway|.*\.(?:OpenAI|Azure)Provider$)"},
            ),
            Entrance(
                "pydantic_ai",
                ("Agent",),
                "Begin the model's name with `openai-responses:`.",
                only_if={"model": "openai-chat:"},
            ),
            Entrance(
                "pydantic_ai",
                ("Agent",),
                "Begin the model's name with `openai-responses:`.",
                only_if={"model": "openai:"},
                before="2",
            ),
            Entrance(
                "pydantic_ai",
                ("Agent",),
                "Begin the model's name with `azure-responses:`.",
                only_if={"model": "azure:"},
            ),
        ),
        distributions=("pydantic-ai", "pydantic-ai-slim"),
    ),
    Framework(
        "LlamaIndex",
        ("llama_index",),
        "`max_tokens` becomes `max_output_tokens`. `track_previous_responses=True` turns storage on.",
        (
            Entrance("llama_index.llms.openai", ("OpenAI",), "Use `OpenAIResponses`."),
            Entrance("llama_index.llms.azure_openai", ("AzureOpenAI",), "Use `AzureOpenAIResponses`."),
        ),
    ),
    Framework(
        "instructor",
        ("instructor",),
        "Replies are stored unless each call passes `store=False`."
        " It renames `max_tokens`, but not Chat's other keywords.",
        (
            Entrance("instructor", ("from_openai",), _INSTRUCTOR_SWITCH, "client", unless=_INSTRUCTOR_SWITCHED),
            Entrance(
                "instructor",
                ("from_provider",),
                _INSTRUCTOR_SWITCH,
                unless={**_INSTRUCTOR_SWITCHED, "model": r"(?!\?|(?:azure_)?openai/)"},
            ),
            Entrance(
                "instructor",
                ("patch", "apatch"),
                f"Use `instructor.from_openai`. {_INSTRUCTOR_SWITCH}",
                "client",
                unless={**_INSTRUCTOR_SWITCHED, "create": _SET},
            ),
        ),
    ),
    Framework(
        "LiteLLM",
        ("litellm",),
        "The result keeps Chat's shape. Replies are stored unless you pass `store=False`,"
        " and `stop` and `seed` are no longer sent.",
        (
            Entrance(
                "litellm",
                ("completion", "acompletion"),
                "Name the model `azure/responses/DEPLOYMENT`.",
                only_if={"model": "azure/(?!responses/)"},
            ),
            Entrance(
                "litellm",
                ("completion", "acompletion"),
                "Name the model `openai/responses/MODEL`.",
                unless={
                    "model": f"(?:.*/)?responses/|{_RESPONSES_ONLY}|(?!openai/|{_OPENAI_MODEL})",
                    "custom_llm_provider": r"(?!None$|\?|openai$|azure$)",
                },
                setting="route_all_chat_openai_to_responses",
            ),
        ),
    ),
    Framework(
        "Haystack",
        ("haystack",),
        "`generation_kwargs` takes the keywords of Responses, such as `max_output_tokens` and `text_format`."
        ' Replies are stored unless it has `"store": False`.',
        (
            Entrance("haystack", ("OpenAIChatGenerator",), "Use `OpenAIResponsesChatGenerator`."),
            Entrance("haystack", ("AzureOpenAIChatGenerator",), "Use `AzureOpenAIResponsesChatGenerator`."),
            Entrance(
                "haystack",
                ("OpenAIGenerator", "AzureOpenAIGenerator"),
                "Use `OpenAIResponsesChatGenerator` or its Azure form, which take and give `ChatMessage`s, not text.",
            ),
        ),
    ),
    Framework(
        "Semantic Kernel",
        ("OpenAIChatCompletion", "AzureChatCompletion"),
        "That is an agent, which the kernel cannot take as a service."
        " Replies are stored unless you pass `store_enabled=False`.",
        (
            Entrance("semantic_kernel", ("OpenAIChatCompletion",), "Use `OpenAIResponsesAgent`."),
            Entrance("semantic_kernel", ("AzureChatCompletion",), "Use `AzureResponsesAgent`."),
        ),
    ),
)
