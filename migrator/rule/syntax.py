"""The tree of one file, and what the code around a node does with it."""

from migrator.rule.generated import adapter_given, is_generated
from migrator.syntax.contexts import (
    Comparison,
    Field,
    assigned_name,
    awaited,
    builtin_call,
    comparison_of,
    emptiness_test,
    field_read,
    in_annotation,
    is_condition,
    is_negation,
    is_tested,
    none_test,
    passed_to,
)
from migrator.syntax.guards import (
    answer_of,
    are_alternatives,
    blocks_around,
    conditions,
    except_clauses,
    falls_through,
    is_in_try,
    is_known_set,
    is_ruled_out,
    is_script_only,
    known_tests,
    terms,
)
from migrator.syntax.kinds import Kind, Role
from migrator.syntax.module import Module, place_of, variable_of
from migrator.syntax.scopes import Variable, frame_of, is_target
from migrator.syntax.tree import COMPREHENSIONS, FUNCTIONS, NOT_CONSTANT, Node
