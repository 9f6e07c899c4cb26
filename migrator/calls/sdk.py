"""What the tracer is told of the SDK."""

from migrator.trace.library import Sdk

SDK = Sdk(
    package="openai",
    client_suffix="OpenAI",
    resource="completions",
    senders=("create", "parse"),
    reading_methods=("create", "acreate", "parse", "stream"),
    typed_dicts=r"openai\.types\.[\w.]*(Param|_param\.[A-Z]\w+)$|openai\.types\.shared_params\.",
)
