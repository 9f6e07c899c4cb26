"""What the summary says about the calls that move."""

from __future__ import annotations

from collections.abc import Iterator

from migrator.calls.caps import tiny_caps
from migrator.calls.entries import literals
from migrator.calls.request import Request
from migrator.calls.sites import Api
from migrator.engine.call_plan import CallPlan, excerpt
from migrator.engine.unread_variables import unread_variables
from migrator.model.options import Option
from migrator.project.root import display
from migrator.project.workspace import Workspace
from migrator.spec.mapping import NO_OPS, RENAMED

_STORAGE_NOTE = "Responses stores replies unless told not to, so migrated calls pass `store=False`."
_AZURE_NOTE = "Azure needs API version 2025-03-01-preview or later. Check wherever you set it outside the code."
_NAMES_NOTE = "--drop leaves the `name` of each speaker in the messages without effect."
_OLD_VARIABLES_NOTE = (
    "The current SDK ignores OPENAI_API_BASE and OPENAI_ORGANIZATION. Wherever you set those outside the code,"
    " set OPENAI_BASE_URL and OPENAI_ORG_ID instead."
)


def notes_on(live: list[CallPlan], workspace: Workspace) -> list[str]:
    calls = [plan.request for plan in live]
    vouched_for = [call for call in calls if call.settings.assume_responses]
    upgraded = {rewrite.node for plan in live for rule, rewrite in plan.rewrites if rule.name == "azure-v1"}
    clients = [client for call in vouched_for for client in call.clients if client.node not in upgraded]
    applies = {
        _STORAGE_NOTE: any(not call.may_set("store") for call in calls),
        _AZURE_NOTE: any("Azure" in client.name for client in clients),
        _NAMES_NOTE: any("name" in call.settings.drop for call in calls),
        _OLD_VARIABLES_NOTE: any(call.site.api is Api.OLD_CHAT for call in calls),
    }
    of_rules = (rewrite.note for plan in live for _, rewrite in plan.rewrites if rewrite.note)
    losses = (note for call in calls for note in _losses(call))
    general = (note for note in applies if applies[note])
    return [*general, *of_rules, *losses, *_fallbacks(live), *unread_variables(workspace, live)]


def _losses(call: Request) -> Iterator[str]:
    """Each setting that was given up, with the expression that sets it, which may be an option of the user's own."""
    for entry in call.entries.found:
        key, place = entry.key, display(entry.value.module.path)
        if key in call.settings.drop and key in NO_OPS:
            if any(value not in NO_OPS[key] for value in literals(call.tracer, entry.value)):
                yield f"--drop leaves `{key}={excerpt(entry.value)}` in {place} without effect."
        elif (
            call.settings.raise_caps and RENAMED.get(key) == "max_output_tokens" and tiny_caps(call.tracer, entry.value)
        ):
            yield f"--raise-caps leaves `{key}={excerpt(entry.value)}` in {place} without effect below 16."


def _fallbacks(live: list[CallPlan]) -> Iterator[str]:
    for hold in (hold for plan in live for hold in plan.bridged_over):
        if hold.option and (hold.option.dropped or hold.option is Option.RAISE_CAPS):
            setting = f"`{hold.option.dropped[0]}`" if hold.option.dropped else "a cap under 16"
            yield (
                f"A bridged request stays on Chat Completions whenever {display(hold.node.module.path)} gives it"
                f" {setting}. To move it, pass {hold.option}."
            )
