from migrator.rule import Example, Rule, Severity

# A copy belongs to no call, so `migrator.engine.findings` reports this.
rule = Rule(
    "RM902",
    "outdated-adapter",
    "A function that an earlier `fix` generated is known to be wrong",
    """
    Some functions that version 0.1.0 copied into projects differ from Chat Completions: they take a failed reply
    for an empty answer, give the wrong finish reason after a forced tool, or send an extra chunk before a tool call.

    `migrate refresh` corrects them, and changes none of the code that calls them. A function that you have edited
    is not reported. Reformatting is no edit.
    """,
    Example(
        '''
        # Adapters between Chat Completions and the Responses API, added by `migrate fix`.
        def get_final_text(response: Any) -> str:
            """The answer alone: `output_text` also holds the model's commentary."""
            return "".join(part.text or "" for part in _text_parts(response, answer_only=True))


        # End of the adapters.
        ''',
    ),
    Severity.WARNING,
)
