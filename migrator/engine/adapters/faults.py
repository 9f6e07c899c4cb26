"""The functions of the first edition that are known to be wrong, and how `migrate refresh` corrects them.

Callers rely on their names and signatures. So each keeps both, and gets a body that calls today's function. The
bridge is wrong only through these, and is corrected with them.
"""

from dataclasses import dataclass
from string import Template

from migrator.edit.imports import remove_unused_imports
from migrator.edit.lines import indentation, line_end
from migrator.edit.model import Splice
from migrator.edit.names import uses
from migrator.edit.render import applied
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
    'usage = $to_chat_usage if options.get("include_usage") else None\n'
    'options = dict(chunker=$FullChunker, usage=usage, legacy=options.get("legacy", False))\n'
)
_EVENTS = _CHUNK_OPTIONS + (
    "chunks = $chat_chunks{suffix}(stream, **options)\n"
    "state = $_chat_state(stream)\n"
    "events = (event {loop} chunk in chunks for event in state.handle_chunk(chunk))\n"
    'kept: {kind}[Any] = vars(stream).setdefault("_as_chat", events)\n'
    "return kept"
)
FAULTS = {
    "get_content": Fault(_FAILURE, "return $get_content($require_success(response))"),
    "get_final_text": Fault(_FAILURE, 'return $get_content($require_success(response)) or ""'),
    "to_chat_message": Fault(
        _FAILURE,
        "return $to_chat_message($require_success(response), legacy=legacy, cite=$to_chat_citations)",
        "get_content",
    ),
    "require_finished": Fault(_FAILURE, "return $require_finished(raw)"),
    "get_finish_reason": Fault(
        'gives "stop" for a failed reply and after a forced tool',
        "return $get_finish_reason($require_success(response), legacy=legacy)",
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
    "chat_chunks": Fault(_FIRST_CHUNK, _CHUNK_OPTIONS + "return $chat_stream(stream, **options)", "_Chunker"),
    "chat_chunks_async": Fault(
        _FIRST_CHUNK, _CHUNK_OPTIONS + "return await $chat_stream_async(call, **options)", "_Chunker"
    ),
    "chat_events": Fault(_FIRST_CHUNK, _EVENTS.format(suffix="", loop="for", kind="Iterator"), "_Chunker"),
    "chat_events_async": Fault(
        _FIRST_CHUNK, _EVENTS.format(suffix="_async", loop="async for", kind="AsyncIterator"), "_Chunker"
    ),
    "chunks_if_stream": Fault(_WRAPPED, _CHUNK_OPTIONS + "return $if_stream(result, $chat_stream, **options)"),
    "chunks_if_stream_async": Fault(_WRAPPED, _CHUNK_OPTIONS + "return await $if_stream_async(call, **options)"),
}


def faulty_copies(module: Module) -> list[Copy]:
    unedited = {copy.name: copy for copy in copies_in(module).values() if copy.is_unedited_first_edition}
    return [copy for name, copy in unedited.items() if name in FAULTS and (FAULTS[name].helper or name) in unedited]


def refreshed(module: Module, installer: Installer) -> tuple[str, list[Copy]]:
    """The file's new text, and the faulty copies that stay because a correction would bypass an edit."""
    source, faulty = module.source, faulty_copies(module)
    if not faulty:
        return source.text, []
    copies = copies_in(module)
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
    names = {copy.name: name for name, copy in copies.items()} | installer.names_for(module, wanted)
    edited = applied(module, [_corrected(copy, names) for copy in safe], keeps_comments=False)
    edited = installer.add_to(module, _without_unused_helpers(edited, untouched), wanted)
    return remove_unused_imports(module, edited).source.text, [copy for copy in faulty if copy not in safe]


def _corrected(copy: Copy, names: dict[str, str]) -> Splice:
    body, code = copy.statements[-1].all("body"), Template(FAULTS[copy.name].correction).substitute(names)
    return Splice(body[0], body[0].lo, body[-1].hi, (code.replace("\n", "\n" + indentation(body[0])),))


def _all_used_by(copy: Copy, copies: dict[str, Copy]) -> set[str]:
    """Its own name too."""
    used = [copy.local_name]
    for user in used:
        for name in copies:
            if name not in used and any(copies[user].contains(use.start) for use in uses(copy.module, name)):
                used.append(name)
    return set(used)


def _without_unused_helpers(module: Module, untouched: set[str]) -> Module:
    copies = copies_in(module)
    helpers = {name: copy for name, copy in copies.items() if name in untouched and name.startswith("_")}
    needed: set[str] = set()
    for name, helper in helpers.items():
        if not all(any(other.contains(use.start) for other in helpers.values()) for use in uses(module, name)):
            needed |= _all_used_by(helper, copies)
    text, edits = module.source.text, []
    for helper in (helpers[name] for name in helpers.keys() - needed):
        start = line_end(text, len(text[: helper.start].rstrip())).end()  # with the empty lines above
        edits.append(Splice(helper.statements[0], start, helper.end, ()))
    return applied(module, edits, keeps_comments=False)
