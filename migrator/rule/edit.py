"""Ways to change code."""

from migrator.edit.build import (
    add_first_pair,
    add_pair,
    builtin,
    call,
    each_after,
    guard,
    inner,
    insert_after,
    insert_before,
    loosely,
    nest,
    pairs_of,
    pass_through,
    rename,
    replace,
    restring,
    splice_in,
    unwrap,
    wrap,
)
from migrator.edit.conditions import settle
from migrator.edit.lines import indent_step, indentation, is_multiline, line_end, line_start, owns_lines, starts_line
from migrator.edit.model import (
    Adapter,
    Addition,
    Edit,
    Imported,
    Layer,
    Part,
    Removal,
    Span,
    Splice,
    Verbatim,
    parts_of,
)
from migrator.rule.naming import always_runs, named_once
from migrator.rule.nesting import lifted, misfits, moved_up
from migrator.rule.spelling import (
    as_chat_message,
    as_constant,
    as_truth_test,
    legacy,
    loop_variable,
    operand,
    with_default,
)
