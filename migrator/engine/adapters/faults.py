"""The functions of the first edition that are known to be wrong, and how `migrate refresh` corrects them.

Callers rely on their names and signatures. So each keeps both, and gets a body that calls today's function. The
bridge is wrong only through these, and is corrected with them.
"""

from dataclasses import dataclass
from string import Template

from migrator.edit.document import Document
from migrator.edit.imports import remove_unused_imports
from migrator.engine.adapters.copies import Copy, copies_in, is_first_edition_comment
from migrator.engine.adapters.install import Installer
from migrator.engine.adapters.library import defined_names
from migrator.syntax.module import Module


@dataclass(frozen=True)
class Fault:
    effect: str
    correction: str  # the new body, in which `$name` is one of today's definitions or an old helper
    helper: str = ""  # the definition that holds the fault, if that is another


_FAILURE = "takes a failed reply for an empty answer"
_FIRST_CHUNK = "sends a chunk before a lone tool call, which Chat does not"
_LATE = "raises a plain `APIError` from the loop where Chat raised `InternalServerError` from the call"
_WRAPPED = "misses a stream that a tracing library has wrapped"
_CHUNK_OPTIONS = (
    'usage = $to_chat_usage if options.get("include_usage") else None\nlegacy = options.get("legacy", False)\n'
)
_EVENTS = _CHUNK_OPTIONS + (
    "chunks = $chat_chunks{suffix}(stream, usage=usage, legacy=legacy)\n"
    "state = $_chat_state(stream)\n"
    "events = (event {loop} chunk in chunks for event in state.handle_chunk(chunk))\n"
    'kept: {kind}[Any] = vars(stream).setdefault("_as_chat", events)\n'
    "return kept"
)
FAULTS = {
    "get_content": Fault(_FAILURE, "return $get_content(response)"),
    "get_final_text": Fault(_FAILURE, 'return $get_content(response) or ""'),
    "to_chat_message": Fault(_FAILURE, "return $to_chat_message(response, legacy=legacy)", "get_content"),
    "require_finished": Fault(_FAILURE, "return $require_finished(raw)"),
    "get_finish_reason": Fault(
        'gives "stop" for a failed reply and after a forced tool', "return $get_finish_reason(response, legacy=legacy)"
    ),
    "checked": Fault(
        _LATE,
        "events = $checked_start(stream)\nreturn $_Relay(events, $checked_answer(events)) if answer_only else events",
    ),
    "_check_async": Fault(
        _LATE,
        "events = await $_start_async(stream)\n"
        "return $_AsyncRelay(events, $checked_answer_async(events)) if answer_only else events",
    ),
    "chat_chunks": Fault(
        _FIRST_CHUNK, _CHUNK_OPTIONS + "return $chat_stream(stream, usage=usage, legacy=legacy)", "_Chunker"
    ),
    "chat_chunks_async": Fault(
        _FIRST_CHUNK, _CHUNK_OPTIONS + "return await $chat_stream_async(call, usage=usage, legacy=legacy)", "_Chunker"
    ),
    "chat_events": Fault(_FIRST_CHUNK, _EVENTS.format(suffix="", loop="for", kind="Iterator"), "_Chunker"),
    "chat_events_async": Fault(
        _FIRST_CHUNK, _EVENTS.format(suffix="_async", loop="async for", kind="AsyncIterator"), "_Chunker"
    ),
    "chunks_if_stream": Fault(
        _WRAPPED, _CHUNK_OPTIONS + "return $if_stream(result, $chat_stream, usage=usage, legacy=legacy)"
    ),
    "chunks_if_stream_async": Fault(
        _WRAPPED, _CHUNK_OPTIONS + "return await $if_stream_async(call, usage=usage, legacy=legacy)"
    ),
}


def faulty_copies(module: Module) -> list[Copy]:
    document = Document.of(module.source.text)
    document.root = module.root  # parsed already
    unedited = {copy.name: copy for copy in copies_in(document).values() if copy.is_unedited_first_edition}
    return [copy for name, copy in unedited.items() if name in FAULTS and (FAULTS[name].helper or name) in unedited]


def refreshed(module: Module, installer: Installer) -> tuple[str, list[Copy]]:
    """The file's new text, and the faulty copies that stay because a correction would bypass an edit."""
    source, faulty = module.source, faulty_copies(module)
    if not faulty:
        return source.text, []
    copies = copies_in(faulty[0].document)
    comments = [start for start, end in module.comments if not is_first_edition_comment(source.text[start:end])]
    untouched = {
        name
        for name, copy in copies.items()
        if copy.is_unedited_first_edition and not any(map(copy.contains, comments))
    }
    safe = [copy for copy in faulty if _all_used_by(copy, copies) <= untouched]
    if not safe:
        return source.text, faulty
    mentioned = {name for copy in safe for name in Template(FAULTS[copy.name].correction).get_identifiers()}
    wanted = mentioned & set(defined_names())
    names = {copy.name: name for name, copy in copies.items()} | installer.names_for(source, wanted)
    text = source.text
    for copy in sorted(safe, key=lambda copy: -copy.start):
        body = copy.statements[-1].all("body")
        lines = Template(FAULTS[copy.name].correction).substitute(names).splitlines()
        code = (source.newline + copy.document.lead(body[0])).join(lines)
        text = text[: body[0].lo] + code.replace('"', copy.document.quote) + text[body[-1].hi :]
    text = installer.add_to(source, _without_unused_helpers(text, untouched), wanted)
    return remove_unused_imports(source, text), [copy for copy in faulty if copy not in safe]


def _all_used_by(copy: Copy, copies: dict[str, Copy]) -> set[str]:
    """Its own name too."""
    used = [copy.local_name]
    for user in used:
        for name in copies:
            if name not in used and any(copies[user].contains(use.start) for use in copy.document.uses.get(name, [])):
                used.append(name)
    return set(used)


def _without_unused_helpers(text: str, untouched: set[str]) -> str:
    document = Document.of(text)
    copies = copies_in(document)
    helpers = {name: copy for name, copy in copies.items() if name in untouched and name.startswith("_")}
    needed: set[str] = set()
    for name, helper in helpers.items():
        uses = document.uses.get(name, [])
        if not all(any(other.contains(use.start) for other in helpers.values()) for use in uses):
            needed |= _all_used_by(helper, copies)
    for name, helper in sorted(helpers.items(), key=lambda item: -item[1].start):
        if name not in needed:
            above = document.line_end(len(text[: helper.start].rstrip()))  # with the empty lines
            text = text[:above] + text[helper.end :]
    return text
