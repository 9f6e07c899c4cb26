from migrator.rule import Example, Rule

# Each rewrite states the SDK that it needs, and the plan holds that against the project's manifests.
rule = Rule(
    "RM103",
    "sdk-version",
    "The project's `openai` requirement is too old for the migrated code",
    """
    `fix` writes code for the lowest SDK that can run it, and raises the project's requirement to that version.
    Crossing a major version or an upper bound that you set needs `--upgrade-sdk`; without it the call is held.

    The call is also held if that SDK cannot be installed with the project's Python, or beside its other pins.

    Requirements files, `pyproject.toml` and `pixi.toml` are edited. A pin in `setup.py`, a Pipfile or a conda file is
    reported, and a lock, compiled or hashed file is named for you to regenerate.
    """,
    Example(
        """
        # With openai<1.50 in requirements.txt:
        client.chat.completions.create(model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}])
        """,
        files={"requirements.txt": "openai<1.50\n"},
    ),
)
