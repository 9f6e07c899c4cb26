"""Writes what `fix` makes of a rule's example into the rule's file."""

import subprocess
import sys
import textwrap

import libcst as cst
import libcst.matchers as m

_EXAMPLE = m.Call(m.Name("Example") | m.Attribute(attr=m.Name("Example")))


def write_after(path, after):
    module = cst.parse_module(path.read_bytes())
    calls = m.findall(module, _EXAMPLE)
    if len(calls) != 1 or any(argument.star for argument in calls[0].args):
        raise ValueError(f"{path} needs one Example(...) whose arguments are written out. Its `after` is:\n{after}")
    literal = cst.SimpleString(_literal(after).replace("\n", module.default_newline))
    changed = module.deep_replace(calls[0], calls[0].with_changes(args=_with_after(calls[0].args, literal)))
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(path)]
    path.write_bytes(subprocess.run(command, input=changed.bytes, stdout=subprocess.PIPE, check=True).stdout)


def _literal(text):
    if not text:
        return '""'
    escaped = text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return '"""\n' + textwrap.indent(escaped + '\n"""', " " * 8)


def _with_after(arguments, literal):
    arguments = list(arguments)
    for at, argument in enumerate(arguments):
        if m.matches(argument, m.Arg(keyword=m.Name("after"))) or (at == 1 and not argument.keyword):
            arguments[at] = argument.with_changes(value=literal)
            return arguments
    arguments.insert(1, cst.Arg(literal, keyword=cst.Name("after") if arguments[0].keyword else None))
    return arguments
