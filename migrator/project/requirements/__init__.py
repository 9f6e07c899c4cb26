"""The project's requirement on the `openai` package."""
