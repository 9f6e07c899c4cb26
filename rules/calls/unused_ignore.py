from migrator.rule import Example, Rule, Severity

# Only the whole run knows whether a comment silenced anything, so `migrator.engine.findings` reports this.
rule = Rule(
    "RM901",
    "unused-ignore",
    "A `migrate-ignore` comment silences nothing",
    """
    `# migrate-ignore` silences the findings that start on its line, and holds their flow.
    `# migrate-ignore: RM101` does so for the rules named. For a call of several lines it belongs on the first.
    """,
    Example(
        """
        print(client.models.list)  # migrate-ignore
        """,
    ),
    Severity.WARNING,
)
