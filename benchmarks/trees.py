"""Makes a tree to measure on: python3 dev.py python benchmarks/trees.py NAME FOLDER"""

import argparse
import subprocess
import sys
from pathlib import Path

RELEASES = {
    "django": ["django==5.2.4"],
    "libraries": [
        "camel-ai==0.2.38", "deepeval==2.5.5", "django==5.2.4", "evalplus==0.3.1", "graphiti-core==0.11.6",
        "haystack-ai==2.11.2", "llm==0.26", "magentic==0.39.3", "markitdown==0.1.2", "self-operating-computer==1.5.8",
        "shell-gpt==1.4.5", "smolagents==1.19.0", "vanna==0.7.9",
    ],
    "large": ["agno==3.1.10", "litellm==1.115.1", "pydantic-ai-slim==2.85.0"],
}  # fmt: skip
# The start of a script, and what it repeats for each call.
SCRIPTS = {
    "one-history": (
        "from openai import OpenAI\n\nclient = OpenAI()\nhistory = []\n",
        """
def ask{number}(question):
    history.append({{"role": "user", "content": question}})
    completion = client.chat.completions.create(model="gpt-5.5", messages=history)
    history.append({{"role": "assistant", "content": completion.choices[0].message.content}})

ask{number}("Hi")
""",
    ),
    "old-sdk": (
        'import openai\n\nopenai.api_key = "key"\n',
        """
def ask{number}(question):
    completion = openai.ChatCompletion.create(model="gpt-5.5", messages=[{{"role": "user", "content": question}}])
    print(completion["choices"][0]["message"]["content"])

ask{number}("Hi")
""",
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[*RELEASES, *SCRIPTS])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--calls", type=int, default=100, help="in a script")
    options = parser.parse_args()
    options.folder.mkdir(parents=True)
    if options.name in SCRIPTS:
        start, call = SCRIPTS[options.name]
        (options.folder / "main.py").write_text(start + "".join(call.format(number=n) for n in range(options.calls)))
        return
    subprocess.run([sys.executable, "-m", "ensurepip"], check=True, stdout=subprocess.DEVNULL)
    # Only wheels, so that none of their code runs.
    unpack = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary", ":all:"]
    for release in RELEASES[options.name]:
        target = options.folder / release.partition("==")[0]
        subprocess.run([*unpack, "--ignore-requires-python", "--target", target, release], check=True)


if __name__ == "__main__":
    main()
