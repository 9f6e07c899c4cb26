"""A file's bytes as Python text, and an edited text as bytes again."""

from pathlib import Path

from migrator.syntax.source.text import Source, SourceError, load_python

__all__ = ["Source", "SourceError", "load_source"]


def load_source(path: Path, data: bytes) -> Source:
    if path.suffix.lower() == ".ipynb":
        from migrator.syntax.source.notebook import load_notebook

        return load_notebook(path, data)
    return load_python(path, data)
