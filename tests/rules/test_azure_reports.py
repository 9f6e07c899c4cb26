"""What the report says about a move to Azure's v1 endpoint."""

import json

from tests.harness import check, migrate
from tests.trees import plant

MAIN = """import os

from openai import AzureOpenAI

azure = AzureOpenAI(api_version=os.environ["DESK_VERSION"], azure_ad_token_provider=lambda: "token")
print(azure.chat.completions.create(model="desk", messages=[]).choices[0].message.content)
"""
FILES = {
    "main.py": MAIN,
    ".env.sample": "DESK_VERSIONS=2\nDESK_VERSION=2024-06-01\n",
    "infra/main.bicep": "env: [{ name: 'DESK_VERSION', value: version }]\n",
    "requirements.txt": "openai>=1.2\n",
}


def notes_of_fix(folder):
    report = migrate(folder, "fix", "--upgrade-azure", "--no-cache", "--output-format", "json").stdout
    return [note for note in json.loads(report)["summary"]["notes"] if "DESK_VERSION" in note]


def way_forward(folder, *options):
    return next(finding["blocker"]["way_forward"] for finding in check(folder, *options) if finding["is_call"])


def test_the_summary_names_the_lines_that_are_no_longer_read(tmp_path):
    plant(tmp_path, FILES)
    assert notes_of_fix(tmp_path) == [
        "The migrated Python code does not read DESK_VERSION, which stands in .env.sample:2, infra/main.bicep:1."
    ]
    assert (tmp_path / "requirements.txt").read_text() == "openai>=1.106.0\n"


def test_a_variable_that_other_code_reads_is_not_named(tmp_path):
    plant(tmp_path, FILES | {"status.py": 'import os\n\nprint(os.getenv("DESK_VERSION"))\n'})
    assert notes_of_fix(tmp_path) == []


def test_the_version_that_the_sdk_read_by_itself_is_named_once_no_azure_client_is_left(tmp_path):
    def notes():
        report = migrate(tmp_path, "check", "--upgrade-azure", "--no-cache", "--output-format", "json").stdout
        return [note for note in json.loads(report)["summary"]["notes"] if "OPENAI_API_VERSION" in note]

    main = MAIN.replace('api_version=os.environ["DESK_VERSION"], ', "")
    plant(tmp_path, {"main.py": main, ".env": "OPENAI_API_VERSION=2024-06-01\n"})
    assert notes() == ["The migrated Python code does not read OPENAI_API_VERSION, which stands in .env:1."]
    plant(tmp_path, {"draw.py": "import openai\n\nopenai.AzureOpenAI().images.generate(prompt='A desk')\n"})
    assert notes() == []


def test_the_option_is_advised_only_where_it_frees_the_call(tmp_path):
    plant(tmp_path, FILES)
    assert "--upgrade-azure" in way_forward(tmp_path)
    plant(tmp_path, {"main.py": MAIN + 'azure.images.generate(prompt="A desk")\n'})
    assert "--upgrade-azure" not in way_forward(tmp_path)
    assert "`images` may not work the same on the v1 endpoint (main.py:7)" in way_forward(tmp_path, "--upgrade-azure")


def test_verify_finds_no_difference_in_the_move(tmp_path):
    main = MAIN.replace("api_version", 'azure_deployment="desk", api_version')
    plant(tmp_path, {"main.py": main.replace("[]", '[{"role": "user", "content": "Hi"}]')})
    assert "`main.py:6`" in migrate(tmp_path, "verify", "--upgrade-azure", exits=(0,)).stdout
