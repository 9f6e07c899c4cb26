"""Facts about texts, made on demand."""

from migrator.index.parse import Facts, facts_of


class FactStore:
    def prepare(self, texts: list[str]) -> None:
        """Notice that these texts are about to be asked for."""

    def facts(self, text: str) -> Facts:
        return facts_of(text)
