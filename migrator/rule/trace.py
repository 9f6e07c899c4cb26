"""Where a value comes from and where it goes, and what the project shows for it."""

from migrator.evidence.declarations import annotations_of, classes_of, dumped, fields_named
from migrator.evidence.files import HOLE, Shown, files_holding
from migrator.evidence.lookups import lookups_of
from migrator.evidence.services import speaks_for
from migrator.evidence.values import shown_in_environment, shown_numbers, shown_values
from migrator.rule.effects import may_have_effect
from migrator.trace.annotations import declared
from migrator.trace.calls import Invocation
from migrator.trace.classes import lineage, lookup, outside_bases, own_members
from migrator.trace.functions import decorator_names, fixture_decorator, is_method, own_nodes, results, returned_by
from migrator.trace.handlers import Handler, handlers_of, may_be_caught, unnamed_reads
from migrator.trace.importers import may_run_together
from migrator.trace.imports import member, modules_named
from migrator.trace.solver import remembered
from migrator.trace.tracer import Tracer
from migrator.trace.values import (
    ANY,
    ITEM,
    SAME,
    TOO_WIDE,
    Box,
    Cause,
    Edge,
    Element,
    How,
    Instance,
    Outside,
    Package,
    Slots,
    Unknown,
    Use,
    Value,
    constant,
    is_inert,
    node_of,
    position,
    too_wide,
)
from migrator.trace.writes import changes_list, method_call, writes_through
