"""An IPython cell as plain Python, line for line.

What is not Python becomes a call to an unknown function that is given every variable which the line could touch,
so a flow that reaches it is held.
"""

import ast
import keyword
import re
import warnings
import zlib
from dataclasses import dataclass, field

from migrator.syntax.source.text import LINE_END, split_lines

# Cell magics whose body runs in the notebook's own namespace.
_PYTHON_CELL_MAGICS = {"time", "timeit", "capture", "prun", "debug", "memit", "pyinstrument", "ipytest"}
# Line magics whose arguments are Python or the names of variables.
_PYTHON_LINE_MAGICS = {"time", "timeit", "prun", "debug", "memit", "lprun", "mprun", "store", "xdel"}

_CELL_MAGIC = re.compile(r"\s*%%(?P<name>\S*)(?P<arguments>[^\r\n]*)(?:\r\n|\r|\n)?")
_AUTOMAGIC = re.compile(r"\s*(?:pip|conda|mamba|uv|ls|cd|cat|cp|mv|rm|mkdir|env|run|load_ext|matplotlib) [^\r\n]*\s*")
_TIMED = re.compile(r"(?P<lead>[ \t]*)(?P<magic>%time(?:it)?(?: +-[nrp] *\d+| +-[tcq])* +)(?P<code>[^\r\n]*)")
_ESCAPE = re.compile(
    r"""(?P<lead>[ \t]*(?:[\w.,()\[\]"' ]+=[ \t]*(?=[%!]))?)
        (?P<magic>[%!?,;/](?:\\(?:\r\n|\r|\n)|[^\r\n])* | [\w.*\[\]]+\?\??[ \t]*(?![^\r\n]))""",
    re.VERBOSE,
)
_TOKEN = re.compile(
    r"""\"\"\"(?:\\.|[^\\])*?\"\"\" | '''(?:\\.|[^\\])*?'''
      | "(?:\\\r\n|\\.|[^\\"\r\n])*" | '(?:\\\r\n|\\.|[^\\'\r\n])*'
      | \#[^\r\n]* | \\?(?:\r\n|\r|\n) | [][(){}]""",
    re.VERBOSE | re.DOTALL,
)
_INTERPOLATION = re.compile(r"\{[^{}]*\}|\$\w+")
_VARIABLE = re.compile(r"(?<![\w.%])[^\W\d]\w*")
_INDENTED = re.compile(r"(?:[ \t]*(?:\r\n|\r|\n))*[ \t]+[^\s#]")


@dataclass(frozen=True)
class MaskedCell:
    header: str  # a cell magic's line, which `python` leaves out
    python: str
    originals: dict[str, str] = field(default_factory=dict)  # by the mask that stands for each
    line_shift: int = 0  # add it to a line of `python` to get the cell's line
    error: SyntaxError | None = None

    def unmask(self, python: str) -> str | None:
        """The cell for an edited `python`, or None if the edit touched a mask."""
        if any(python.count(mask) != self.python.count(mask) for mask in self.originals):
            return None
        for mask, original in self.originals.items():
            python = python.replace(mask, original)
        return self.header + python


def mask_cell(source: str) -> MaskedCell:
    header = ""
    while magic := _CELL_MAGIC.match(source, len(header)):
        if magic["name"] not in _PYTHON_CELL_MAGICS:
            return _opaque(source, _interpolated(magic["arguments"]))
        header += magic[0]
    body = source[len(header) :]
    python, originals = _mask_lines(body)
    line_shift = len(split_lines(header))
    if _INDENTED.match(python):  # IPython removes an indent that the whole cell has
        opener = f"if {_stand_in('')}:\n"
        python, originals[opener], line_shift = opener + python, "", line_shift - 1
    error = _syntax_error(python)
    if error is None:
        return MaskedCell(header, python, originals, line_shift)
    if _AUTOMAGIC.fullmatch(source):
        return _opaque(source, _interpolated(source))
    error.lineno = max(1, (error.lineno or 1) + line_shift)
    return _opaque(source, source, error)


def _opaque(source: str, code: str, error: SyntaxError | None = None) -> MaskedCell:
    names = _variables(code)
    mask = f"{_stand_in(source)}({names})" if names else ""
    return MaskedCell("", mask, {mask: source} if mask else {}, error=error)


def _mask_lines(body: str) -> tuple[str, dict[str, str]]:
    pieces = []
    originals = {}
    start = 0
    while start < len(body):
        if (match := _TIMED.match(body, start)) and _is_simple_statement(match["code"]):
            mask = f"{_stand_in(match['magic'])}; "
        elif match := _ESCAPE.match(body, start):
            mask = _mask_escape(match["magic"])
        if match:
            originals[mask] = match["magic"]
            pieces += [match["lead"], mask]
            start = match.end("magic")
        end = _end_of_statement(body, start)
        pieces.append(body[start:end])
        start = end
    return "".join(pieces), originals


def _mask_escape(magic: str) -> str:
    is_python = magic[0] in ",;/" or (magic[0] == "%" and magic.split()[0][1:] in _PYTHON_LINE_MAGICS)
    names = _variables(magic if is_python else _interpolated(magic))
    return f"{_stand_in(magic)}({names}{''.join(LINE_END.findall(magic))})"


def _end_of_statement(body: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(body, start):
        first = token[0][0]
        depth += (first in "([{") - (first in ")]}")
        if first in "\r\n" and depth <= 0:
            return token.end()
    return len(body)


def _stand_in(original: str) -> str:
    return f"_ipython_{zlib.crc32(original.encode(errors='surrogatepass')):08x}"


def _interpolated(arguments: str) -> str:
    return " ".join(_INTERPOLATION.findall(arguments))


def _variables(code: str) -> str:
    names = dict.fromkeys(_VARIABLE.findall(code))
    return ", ".join(name for name in names if name.isidentifier() and not keyword.iskeyword(name))


def _is_simple_statement(code: str) -> bool:
    return bool(code) and _syntax_error(f"pass; {code}") is None


def _syntax_error(python: str) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(python + "\n")
    except SyntaxError as error:
        return None if _is_newer_python(python) else error
    except ValueError as error:
        return SyntaxError(str(error))
    except (RecursionError, MemoryError):
        pass  # too deep for `ast` to judge; the index has a larger stack
    return None


def _is_newer_python(python: str) -> bool:
    from migrator.syntax.parse import ParseError, flat_tree

    try:
        flat_tree(python + "\n")
    except ParseError:
        return False
    return True
