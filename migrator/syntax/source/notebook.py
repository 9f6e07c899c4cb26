"""A Jupyter notebook as one Python module."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from migrator.model.results import Place
from migrator.syntax.source.magics import MaskedCell, mask_cell
from migrator.syntax.source.notebook_json import replace_sources
from migrator.syntax.source.text import LINE_END, Source, SourceError, first_newline, load_text

# The comment line that begins each cell of `text`. Code inserted above one lands in the cell before.
CELL_MARKER = re.compile(r"# <notebook cell (\d+)>(?:\r\n|\r|\n)")
_API_CALL = re.compile(r"\.(?:completions|ChatCompletion|responses)\.")


@dataclass(frozen=True)
class _Cell:
    number: int  # among all cells, Markdown too, from 1
    masked: MaskedCell
    marker_offset: int


class Notebook(Source):
    is_notebook = True

    def __init__(self, document: Source, sources: dict[int, str]) -> None:
        self._document = document.text
        self._sources = sources
        self.cells = tuple(sources)
        self._cells: list[_Cell] = []
        newline = first_newline("".join(sources.values()))
        text = ""
        for number, source in sources.items():
            masked = mask_cell(source)
            if masked.error and _API_CALL.search(source):
                line, column = masked.error.lineno or 1, masked.error.offset or 1
                place = Place(document.path, number, line, column, line, column + 1)
                raise SourceError(document.path, f"The cell does not parse: {masked.error.msg}.", place)
            if masked.python.strip():
                self._cells.append(_Cell(number, masked, len(text)))
                text += f"# <notebook cell {number}>{newline}{masked.python}{newline}"
        super().__init__(document.path, document.data, text, document.encoding)

    def place(self, start: int, end: int) -> Place:
        if not self._cells:
            return Place(self.path, None, 1, 1, 1, 1)
        cell = self._cells[bisect_right(self._cells, start, key=lambda cell: cell.marker_offset) - 1]
        return Place(self.path, cell.number, *self._position_in(cell, start), *self._position_in(cell, end))

    def _position_in(self, cell: _Cell, offset: int) -> tuple[int, int]:
        text_line, column = self._position(offset)
        line = text_line - self._position(cell.marker_offset)[0] + cell.masked.line_shift
        shown = self.lines(cell.number)
        if line < 1:
            return 1, 1
        if line > len(shown):
            return len(shown), len(shown[-1]) + 1
        original, masked = shown[line - 1], self._lines[text_line - 1]
        unmasked_columns = sum(takewhile(bool, map(str.__eq__, original, masked))) + 1
        if column > unmasked_columns:
            column = max(unmasked_columns, column + len(original) - len(masked))
        return line, column

    def lines(self, cell: int | None = None) -> list[str]:
        return LINE_END.split(self._document if cell is None else self._sources[cell])

    def encode(self, new_text: str) -> bytes:
        if new_text == self.text:
            return self.data
        preamble, *parts = CELL_MARKER.split(new_text)
        if not parts or parts[::2] != [str(cell.number) for cell in self._cells]:
            raise SourceError(self.path, "The edit crosses the border of a cell.")
        parts[1] = preamble + parts[1]
        edited = {}
        for cell, part in zip(self._cells, parts[1::2], strict=True):
            python = part.removesuffix(self.newline)
            if python != cell.masked.python:
                edited[cell.number] = self._unmask(cell, python)
        return self._encode_like(self._document, replace_sources(self._document, edited))

    def _unmask(self, cell: _Cell, python: str) -> str:
        source = cell.masked.unmask(python)
        # Masking again shows that IPython will read the cell as the edit meant it.
        if source is None or mask_cell(source).python != python:
            place = Place(self.path, cell.number, 1, 1, 1, 1)
            raise SourceError(self.path, "The edit does not fit this cell. Move its code out of the magic.", place)
        return source


def load_notebook(path: Path, data: bytes) -> Notebook:
    document = load_text(path, data)
    try:
        sources = dict(_python_cells(json.loads(document.text)))
    except json.JSONDecodeError as error:
        place = document.place(error.pos, error.pos + 1)
        raise SourceError(path, f"The notebook is not valid JSON: {error.msg}.", place) from error
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SourceError(path, "The file is not a notebook of format 4. Open and save it in Jupyter.") from error
    return Notebook(document, sources)


def _python_cells(notebook: Any) -> Iterator[tuple[int, str]]:
    metadata = notebook.get("metadata") or {}
    kernel, language_info = metadata.get("kernelspec") or {}, metadata.get("language_info") or {}
    language = kernel.get("language") or language_info.get("name") or "python"
    for number, cell in enumerate(notebook["cells"], 1):
        cell_language = (cell.get("metadata") or {}).get("vscode", {}).get("languageId", language)
        if cell["cell_type"] == "code" and "python" in cell_language.lower():
            yield number, "".join(cell["source"])
