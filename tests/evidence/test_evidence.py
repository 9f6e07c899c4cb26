"""What the project shows for a value holds a call, and what only looks like it does not."""

import json
import os
import re

import pytest

from tests.harness import check, migrate
from tests.trees import plant

RELAY = "https://relay.example.com/v1"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai/"
ASSUME = "--assume-responses"


def program(
    setup="", keywords="", client="OpenAI()", model='"gpt-5.5"', messages='[{"role": "user", "content": "Hi"}]'
):
    return (
        "import argparse, json, os\nimport openai\nfrom openai import AzureOpenAI, OpenAI\n"
        f"{setup}\n{client}.chat.completions.create(model={model}, messages={messages}, {keywords})\n"
    )


def reason(folder, files, *options):
    """Why the one call is held; empty if it is not."""
    plant(folder, {"main.py": program(), **files})
    (call,) = (finding for finding in check(folder, *options) if finding["code"] in ("RM101", "RM108"))
    return call["blocker"]["reason"] if call["blocker"] else ""


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        (".env.local", f'KEY="a\nb"\n\nexport OPENAI_BASE_URL="{RELAY}" # ours\n', 4),
        ("deploy/prod.env", f"\ufeffOPENAI_BASE_URL={RELAY}\r\n", 1),
        (".env", f"RELAY={RELAY}\nOPENAI_BASE_URL=${{RELAY}}\n", 1),
        ("compose.yaml", f"services:\n  bot:\n    build: .\n    environment:\n      OPENAI_BASE_URL: {RELAY}\n", 5),
        ("compose.yaml", f"services:\n  bot:\n    environment:\n      - OPENAI_BASE_URL=${{URL:-{RELAY}}}\n", 4),
        ("Dockerfile", f"FROM python\nENV OPENAI_BASE_URL {RELAY}\n", 2),
        ("docker/api.Dockerfile", f'FROM python\nENV A=1 \\\n    OPENAI_BASE_URL="{RELAY}"\n', 3),
        ("k8s/app.yaml", f"kind: Service\n---\nenv:\n  - name: OPENAI_BASE_URL\n    value: {RELAY}\n", 5),
        ("chart/app.yaml", f"{{{{- if .Values.on }}}}\n- name: OPENAI_BASE_URL\n  value: {RELAY}\n{{{{- end }}}}\n", 3),
        (
            "infra/main.bicep",
            f"param url string = '{RELAY}'\nvar env = {{\n  name: 'OPENAI_BASE_URL'\n  value: url\n}}",
            1,
        ),
        ("infra/main.tf", f'variables = {{\n  OPENAI_BASE_URL = "{RELAY}"\n}}\n', 2),
        (
            ".github/workflows/run.yml",
            f"steps:\n  - run: |\n      cd x\n      OPENAI_BASE_URL={RELAY} python a.py\n",
            4,
        ),
        ("run.sh", f"#!/bin/sh\nexport OPENAI_BASE_URL='{RELAY}'\n", 2),
        ("run.ps1", f'$env:OPENAI_BASE_URL = "{RELAY}"\n', 1),
        ("fly.toml", f'[env]\nOPENAI_BASE_URL = "{RELAY}"\n', 2),
        (".vscode/launch.json", f'{{\n  // ours\n  "env": {{"OPENAI_BASE_URL": "{RELAY}"}},\n}}\n', 3),
        ("README.md", f"Run it:\n\n```sh\nexport OPENAI_BASE_URL={RELAY}\n```\n", 4),
    ],
)
def test_an_address_in_any_file_is_named_with_its_line(tmp_path, name, text, line):
    assert reason(tmp_path, {name: text}) == f"The client points at relay.example.com (from {name}:{line})."
    assert reason(tmp_path, {}, ASSUME) == ""


COMPOSE = "services:\n  bot:\n    build: .\n  other:\n    {}\n    environment:\n      OPENAI_BASE_URL: " + RELAY
SILENT = {
    "empty": {".env": "OPENAI_BASE_URL=\nOTHER=1\n", "run.sh": "OPENAI_BASE_URL= python main.py\n"},
    "commented out": dict.fromkeys((".env", "run.sh", "a.yml", "Dockerfile"), f"# OPENAI_BASE_URL={RELAY}\n"),
    "overridden": {".env": f"OPENAI_BASE_URL={RELAY}\nOPENAI_BASE_URL=\n"},
    "OpenAI's own": {".env": "OPENAI_BASE_URL=https://eu.api.openai.com/v1\n"},
    "placeholders": {
        ".env.example": "OPENAI_BASE_URL=<your base url>\n",
        ".env.sample": "OPENAI_BASE_URL=https://your-proxy.com/v1\n",
    },
    "passed on": {"compose.yml": "environment:\n  - OPENAI_BASE_URL=${OPENAI_BASE_URL}\n  - OPENAI_BASE_URL\n"},
    "a workflow's secret": {"ci.yml": "env:\n  OPENAI_BASE_URL: ${{ secrets.URL }}\n"},
    "another name": {"run.sh": f"MY_OPENAI_BASE_URL={RELAY} OPENAI_BASE_URL_2={RELAY} python main.py\n"},
    "prose": {"README.md": f"Some people set OPENAI_BASE_URL={RELAY}.\n"},
    "a test's": {"tests/.env": f"OPENAI_BASE_URL={RELAY}\n"},
    "another service": {"web/.env": f"OPENAI_BASE_URL={RELAY}\n", "web/package.json": "{}"},
    "another Python service": {"b/.env": f"OPENAI_BASE_URL={RELAY}\n", "b/app.py": "import openai\n"},
    "another build": {"compose.yml": COMPOSE.format("build: ./other")},
    "another's image": {"compose.yml": COMPOSE.format("image: ghcr.io/open-webui/open-webui")},
    "broken": {"a.json": '{"OPENAI_BASE_URL": ', "a.toml": b"\xff\0OPENAI_BASE_URL", "a.yml": "OPENAI_BASE_URL: [{"},
    "deep": {"a.json": "[" * 100_000 + '"OPENAI_BASE_URL"', "a.yml": "- " * 5000 + "OPENAI_BASE_URL"},
    "endless": {"a.yml": "OPENAI_BASE_URL: &a [*a, *a]\n"},
    "huge": {"data.json": json.dumps([{"OPENAI_BASE_URL": RELAY}] * 20_000)},
}


@pytest.mark.parametrize("files", SILENT.values(), ids=SILENT)
def test_what_is_no_evidence(tmp_path, files):
    assert reason(tmp_path, files) == ""


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_place_of_a_file_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / ".env")
    assert reason(tmp_path, {}) == ""


def test_a_service_speaks_for_the_code_that_it_imports(tmp_path):
    files = {"b/.env": f"OPENAI_BASE_URL={RELAY}\n", "b/requirements.txt": "", "b/app.py": "import main\n"}
    assert "b/.env:1" in reason(tmp_path, files)


@pytest.mark.parametrize("form", ["text", "json", "sarif", "github"])
@pytest.mark.parametrize(
    "url", ["https://me:s3cret@relay.example.com/s3cret?key=s3cret", "https://s3cret/x@relay.io/v1"]
)
def test_no_secret_is_printed(tmp_path, form, url):
    plant(tmp_path, {"main.py": program(), ".env": f"OPENAI_API_KEY=s3cret\nOPENAI_BASE_URL={url} # s3cret\n"})
    output = migrate(tmp_path, "check", "--no-cache", "--output-format", form).output
    assert ".env:2" in output
    assert "s3cret" not in output


AZURE = 'AzureOpenAI(api_version="2025-04-01-preview")'
AGAINST = {
    "a Chat-only host in a sample": ({".env.example": f"OPENAI_BASE_URL={GEMINI}"}, "may point at generative"),
    "the project's own variable": (
        {"main.py": program(client='OpenAI(base_url=os.getenv("LLM"))'), "run.sh": f"LLM={GEMINI} python main.py"},
        "run.sh:1",
    ),
    "an update of the environment": (
        {"main.py": program(f'os.environ.update(OPENAI_BASE_URL="{GEMINI}")')},
        "only Chat",
    ),
    "a retired host": ({"main.py": program(client='OpenAI(base_url="https://models.github.ai/inference")')}, "retired"),
    "the SDK's version variable": (
        {"main.py": program(client="AzureOpenAI()"), "Dockerfile": "ENV OPENAI_API_VERSION=2024-10-21"},
        "version 2024-10-21 (from Dockerfile:1)",
    ),
    "a version that YAML takes for a date": (
        {"main.py": program(client="openai"), "a.yml": "OPENAI_API_TYPE: azure\nOPENAI_API_VERSION: 2024-02-01"},
        "a.yml:2",
    ),
    "a target address": (
        {
            "main.py": program(client=AZURE),
            ".env.sample": "AZURE_OPENAI_ENDPOINT=https://<name>.openai.azure.com/openai/deployments/d/chat/completions",
        },
        "deployment's path (from .env.sample:1)",
    ),
    "another vendor's model on Azure": ({"main.py": program(client=AZURE, model='"Phi-4"')}, "is not OpenAI's"),
    "a Chat-only model": (
        {"main.py": program(model='os.environ["MODEL"].strip()'), ".env": "MODEL=gpt-5-search-api"},
        "The model (from .env:1) exists only on Chat",
    ),
    "top_p": (
        {"main.py": program(keywords='top_p=float(os.environ["P"])'), ".env": "P=0.0"},
        "`top_p=0` (from .env:1)",
    ),
    "a name in a data file": (
        {
            "main.py": program(messages='[json.loads(line) for line in open("log.jsonl")]'),
            "log.jsonl": '{"role": "user", "content": "Hi"}\n{"role": "user", "name": "ada", "content": "Hi"}\n',
        },
        "`name` (from log.jsonl:2)",
    ),
}


@pytest.mark.parametrize(("files", "expected"), AGAINST.values(), ids=AGAINST)
def test_evidence_against_wins_over_vouching(tmp_path, files, expected):
    assert expected in reason(tmp_path, files, ASSUME)


def test_an_azure_gateway_and_a_foreign_model_can_be_vouched_for(tmp_path):
    gateway = {"main.py": program(client=AZURE), ".env": "AZURE_OPENAI_ENDPOINT=https://corp.azure-api.net"}
    assert "corp.azure-api.net" in reason(tmp_path, gateway)
    assert reason(tmp_path, {}, ASSUME) == ""
    foreign = {
        "main.py": program(client=AZURE, model='"grok-4"'),
        ".env": "AZURE_OPENAI_ENDPOINT=https://a.openai.azure.com",
    }
    assert reason(tmp_path, foreign, "--responses-hosts", "a.openai.azure.com") == ""


def test_azures_settings_say_nothing_of_a_plain_client(tmp_path):
    text = "OPENAI_API_TYPE=azure\nOPENAI_API_VERSION=2024-02-01\nAZURE_OPENAI_ENDPOINT=https://corp.azure-api.net"
    assert reason(tmp_path, {".env": text}) == ""


PYDANTIC = "from pydantic import BaseModel, Field\nfrom pydantic_settings import BaseSettings\n"
LOAD = 'import yaml\nwith open(os.path.join("etc", "bot.yml")) as file:\n    data = yaml.safe_load(file)\n'
# Each has a setup, the cap's expression and other files. N stands for the number.
CAPS = {
    "arithmetic": ("", "N * 2 // 2", {}),
    "a fallback": ("", 'int(os.getenv("CAP") or "N")', {}),
    "a helper": (
        'def number(name, default):\n    return int(os.getenv(name, default))\nTRIES = number("TRIES", 3)',
        'number("CAP", 500)',
        {".env": "TRIES=2\nCAP=N"},
    ),
    "argparse": (
        'p = argparse.ArgumentParser()\np.add_argument("-m", dest="cap", default=N)\np.add_argument("--n", default=1)',
        "p.parse_args().cap",
        {},
    ),
    "argparse in another file": (
        "from options import args",
        "args.max_tokens",
        {
            "options.py": 'import argparse\np = argparse.ArgumentParser()\np.add_argument("--max-tokens", default=N)'
            "\nargs = p.parse_args()"
        },
    ),
    "a script's option": (
        'p = argparse.ArgumentParser()\np.add_argument("--cap", type=int)',
        "p.parse_args().cap",
        {"run.sh": "python main.py --cap N --capital 1"},
    ),
    "click": ('import click\n@click.command()\n@click.option("--cap", default=N)\ndef run(cap):\n    \\', "cap", {}),
    "typer": ("import typer\ndef run(cap: int = typer.Option(N)):\n    \\", "cap", {}),
    "a field": (f"{PYDANTIC}class C(BaseModel):\n    cap: int = Field(N, ge=1)", "C().cap", {}),
    "an annotated parameter": (f"{PYDANTIC}class C(BaseModel):\n    cap: int = N\ndef run(c: C):\n    \\", "c.cap", {}),
    "pydantic's settings": (
        f'{PYDANTIC}class C(BaseSettings):\n    model_config = {{"env_prefix": "bot_"}}\n    cap: int = 99',
        "C().cap",
        {".env": "CAP=1\nBOT_CAP=N"},
    ),
    "an enum": ("import enum\nclass Size(enum.Enum):\n    A = N\n    B = 1", "Size.A.value", {}),
    "YAML": (LOAD, 'data["llm"].get("cap", 99)', {"etc/bot.example.yml": "cap: 1\nlog: {cap: 1}\nllm: {cap: N}"}),
    "a dataclass": (
        f"{LOAD}from dataclasses import dataclass\n@dataclass\nclass C:\n    cap: int",
        'C(**data["llm"]).cap',
        {"etc/bot.yml": "cap: 1\nllm: {cap: N}"},
    ),
    "nested models": (
        f"{LOAD}{PYDANTIC}class L(BaseModel):\n    cap: int\nclass C(BaseModel):\n    llm: L",
        "C.model_validate(data).llm.cap",
        {"etc/bot.yml": "llm: {cap: N}"},
    ),
    "a floor": ("", "max(N, len(input()) // 4)", {}),
    "unpacked": (f"{LOAD}def get(cap):\n    return cap", "get(**data)", {"etc/bot.yml": "cap: N"}),
    "INI": (
        'import configparser\nini = configparser.ConfigParser()\nini.read("a.ini")',
        'ini.getint("llm", "cap")',
        {"a.ini": "[log]\ncap = 1\n[llm]\ncap = N"},
    ),
    "a file that is named at run time": (
        'import sys, tomllib\ndata = tomllib.load(open(sys.argv[1], "rb"))',
        'data["cap"]',
        {"configs/a.toml": "cap = N", "results.json": '{"cap": 1}'},
    ),
}


@pytest.mark.parametrize("number", ["5", "500"])
@pytest.mark.parametrize(("setup", "cap", "others"), CAPS.values(), ids=CAPS)
def test_a_tiny_cap_is_seen_on_both_apis_and_a_large_one_is_fine(tmp_path, setup, cap, others, number):
    chat = program(setup, f"max_tokens={cap}").replace("\\\n", "")
    files = {name: re.sub(r"\bN\b", number, text) for name, text in {"main.py": chat, **others}.items()}
    assert reason(tmp_path, files)[:16] == ("The cap may be 5" if number == "5" else "")
    moved = files["main.py"].replace("chat.completions", "responses").replace("messages=", "input=")
    plant(tmp_path, {"main.py": moved.replace("max_tokens=", "max_output_tokens=")})
    assert ("RM503" in [finding["code"] for finding in check(tmp_path)]) == (number == "5")


@pytest.mark.parametrize("cap", ['max(16, int(os.environ["LOW"]))', 'int(os.environ["OFF"]) or None', 'body["cap"]'])
def test_a_low_number_that_cannot_be_the_cap(tmp_path, cap):
    files = {"main.py": program("body = json.loads(input())", f"max_tokens={cap}")}
    assert reason(tmp_path, {**files, ".env": "LOW=1\nOFF=0", "config.json": '{"cap": 1}'}) == ""


@pytest.mark.parametrize(
    ("client", "sample"),
    [("OpenAI()", f"OPENAI_BASE_URL={GEMINI}"), ("AzureOpenAI()", "OPENAI_API_VERSION=2024-06-01")],
)
def test_the_bridge_takes_what_only_a_sample_shows_and_decides_at_run_time(tmp_path, client, sample):
    files = {"main.py": program(client=client), ".env.example": sample}
    assert reason(tmp_path, files, ASSUME)
    assert not reason(tmp_path, files, ASSUME, "--bridge")
