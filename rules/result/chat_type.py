from migrator.rule import Example, Rule

# Annotations are met on the way, wherever the plan follows a value; `migrator.calls.types` has the table.
rule = Rule(
    "RM311",
    "chat-type",
    "An annotation names one of Chat's types",
    """
    An annotation follows the value that it describes, and the imports follow the annotations. So does a `*Param`
    class that is called to build a dict. A value whose type has no counterpart keeps its Chat shape.
    """,
    Example(
        """
        from openai.types.chat import ChatCompletion

        completion: ChatCompletion = client.chat.completions.create(
            model="gpt-5.5", messages=[{"role": "user", "content": "Hi"}]
        )
        """,
        """
        completion: Response = client.responses.create(
            model="gpt-5.5", input=[{"role": "user", "content": "Hi"}], store=False
        )
        if completion.status == "failed":
            raise RuntimeError(completion.error)
        """,
    ),
)
