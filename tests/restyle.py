"""Ways to write a program differently without changing what it does."""

import keyword
import re
import textwrap

from migrator.syntax.parse import parse
from migrator.syntax.scopes import is_target

_STRINGS = ("FormattedString", "ConcatenatedString")


def _spliced(text, edits):
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _code_nodes(text):
    """The nodes outside imports, patterns and f-strings, where the rules of syntax differ."""
    apart = ("Import", "ImportFrom", "Global", "MatchCase", *_STRINGS)
    return [node for node in parse(text).walk() if not node.enclosing(*apart)]


def renames(text, random):
    nodes = list(parse(text).walk())
    others = {node.text for node in nodes if node.kind in ("Arg", "Attribute", "Param", "FunctionDef", "ClassDef")}
    others |= {
        node.text for node in nodes if node.enclosing("Import", "ImportFrom") or node.parent.parent.kind == "ClassDef"
    }
    names = sorted({node.text for node in nodes if node.kind == "Name" and is_target(node)} - others)
    # The last of these are names that the rewrite itself likes to use.
    pool = [new for new in ("r", "größe", "x1", "item", "tool_calls", "checked", "to_input", "Any") if new not in text]
    chosen = dict(zip(random.sample(names, min(3, len(names))), random.sample(pool, len(pool)), strict=False))
    assert not any(map(keyword.iskeyword, chosen.values()))
    return _spliced(text, [(n.start, n.end, chosen[n.text]) for n in nodes if n.kind == "Name" and n.text in chosen])


def aliases(text, random):
    if not re.search(r"(?m)^from openai import OpenAI$", text):
        return text
    line, name = random.choice([("from openai import OpenAI as Api", "Api"), ("import openai as sdk", "sdk.OpenAI")])
    return re.sub(r"(?<![\w.])OpenAI\b", name, text.replace("from openai import OpenAI\n", "\0\n")).replace("\0", line)


def parentheses(text, random):
    kinds = ("Call", "Attribute", "Subscript", "Dict", "List", "SimpleString", "Comparison", "Name")
    nodes = [
        node for node in _code_nodes(text) if node.kind in kinds and not is_target(node) and random.random() < 0.15
    ]
    return _spliced(text, [edit for node in nodes for edit in ((node.lo, node.lo, "("), (node.hi, node.hi, ")"))])


def line_breaks(text, random):
    items = [node for node in _code_nodes(text) if node.role in ("args", "elements") and node.parent.kind != "Tuple"]
    is_bracketed = [node for node in items if not any(child.kind == "GeneratorExp" for child in node.children)]
    chosen = [node for node in is_bracketed if random.random() < 0.3]
    return _spliced(text, [(node.lo, node.lo, "\n" + " " * random.randrange(12)) for node in chosen])


def comments(text, random):
    inside = [(node.start, node.end) for node in parse(text).walk() if node.kind.endswith("String")]
    edits = []
    for number, line in enumerate(re.finditer(r"(?m)^( *)(\S.*)$", text)):
        if not any(start < line.end() < end or start < line.start() < end for start, end in inside):
            beside, above = f"  # beside {number}", f"{line[1]}# above {number}\n"
            edits += [(line.end(), line.end(), beside)] * (random.random() < 0.4)
            edits += [(line.start(), line.start(), above)] * (random.random() < 0.2)
    return _spliced(text, edits)


def quotes(text, random):
    plain = [
        node for node in _code_nodes(text) if node.kind == "SimpleString" and re.fullmatch(r'"[^"\'\\]*"', node.text)
    ]
    return _spliced(text, [(node.start, node.end, f"'{node.text[1:-1]}'") for node in plain])


def into_a_helper(text, random):
    statements = parse(text).all("body")
    is_head = [node.kind in ("Import", "ImportFrom", "ClassDef") for node in statements]
    first = statements[len(is_head) - is_head[::-1].index(True) :] if True in is_head else statements
    if not first or '"""' in text or re.search(r"\bglobal\b|\beval\b|^class ", text, re.MULTILINE):
        return text
    at = first[0].lo
    return f"{text[:at]}def run_all():\n{textwrap.indent(text[at:], '    ')}\n\nrun_all()\n"


def as_saved_on_windows(text, random):
    tabbed = re.sub(r"(?m)^(?:    )+", lambda margin: "\t" * (len(margin[0]) // 4), text)
    return "\ufeff" + tabbed.replace("\n", "\r\n")


def restyled(text, random):
    for style in (aliases, renames, quotes, into_a_helper, parentheses, line_breaks, comments, as_saved_on_windows):
        if random.random() < 0.5:
            text = style(text, random)
    return text
