"""What the tracer is told of the SDK."""

from migrator.trace.library import Sdk

_CLIENTS = ("OpenAI", "AsyncOpenAI", "AzureOpenAI", "AsyncAzureOpenAI")

SDK = Sdk(
    package="openai",
    client_suffix="OpenAI",
    resource="completions",
    senders=("completions.create", "completions.parse", "ChatCompletion.create", "ChatCompletion.acreate"),
    successors=("responses.create", "responses.parse"),
    reading_methods=("create", "acreate", "parse", "stream"),
    typed_dicts=r"openai\.types\.[\w.]*(Param|_param\.[A-Z]\w+)$|openai\.types\.shared_params\.",
    # As of langfuse 5.4.0, langsmith 0.18.5, braintrust 0.58.0 and opik 2.2.122. All of them record Responses too.
    aliases={"langfuse.openai.openai": "openai", **{f"langfuse.openai.{name}": f"openai.{name}" for name in _CLIENTS}},
    wrappers=("langsmith.wrappers.wrap_openai", "braintrust.wrap_openai", "opik.integrations.openai.track_openai"),
)
