"""Pairs each expression of the original that may read a result with what stands in its place after the migration."""

import ast
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache

from .calls import field_of, last_name

# The names along a chain of reads of a Chat result. A chain ends at `parsed`: what follows is the user's model.
_FIELDS = frozenset(
    """
    choices message delta content role refusal annotations url_citation url title start_index end_index finish_reason
    index logprobs token logprob bytes top_logprobs tool_calls function_call function custom id type name arguments
    input parsed parsed_arguments usage prompt_tokens completion_tokens total_tokens prompt_tokens_details cached_tokens
    cache_write_tokens completion_tokens_details reasoning_tokens created model service_tier _request_id
    """.split()  # noqa: SIM905
)
_COMMON_KEYS = ("content", "role", "type", "name", "id", "title", "url", "index")
_RENAMED_KEYS = {"tool_call_id": "call_id", "content": "output", "id": "call_id"}
_WHOLE = (ast.Compare, ast.BoolOp)


def read_pairs(old: ast.AST, new: ast.AST) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    """None where the statement has no counterpart."""
    if isinstance(old, ast.expr) and isinstance(new, ast.expr):
        if isinstance(old, ast.Dict) and isinstance(new, ast.Dict):
            yield from _dict_pairs(old, new)
            return
        if _is_read(old) or isinstance(old, _WHOLE) or not _is_same_shape(old, new):
            if _holds_read(old):
                yield old, new
            return
    if isinstance(old, ast.For | ast.AsyncFor) and isinstance(new, ast.For | ast.AsyncFor) and _reads_deltas(old):
        # A loop over events is built differently, so only its plain statements go together.
        yield from read_pairs(old.iter, new.iter)
        yield from _list_pairs([*_flattened(old.body)], [*_flattened(new.body)])
        return
    for field, before in ast.iter_fields(old):
        after = getattr(new, field, None)
        if isinstance(before, list):
            yield from _list_pairs(before, after if isinstance(after, list) else [])
        elif isinstance(before, ast.AST) and isinstance(after, ast.AST):
            yield from read_pairs(before, after)


def is_plain_lookup(old: ast.expr, new: ast.expr | None) -> bool:
    """Whether it is an unchanged read of a dict, such as a message of the history."""
    reads = [node for node in ast.walk(old) if _is_read(node) or is_none_test(node)]
    keys = (field_of(node) if isinstance(node, ast.Subscript) else None for node in reads)
    return all(key in _COMMON_KEYS for key in keys) and new is not None and ast.dump(old) == ast.dump(new)


def is_none_test(node: ast.AST) -> bool:
    match node:
        case ast.Compare(_, [_], [ast.Constant(None)]):
            return True
    return False


def _reads_deltas(loop: ast.AST) -> bool:
    statements = _flattened(getattr(loop, "body", []))
    own = (statement for statement in statements if not hasattr(statement, "body"))
    return any(last_name(node) == "delta" for statement in own for node in ast.walk(statement))


def _flattened(statements: Sequence[ast.AST]) -> Iterator[ast.AST]:
    for statement in statements:
        if isinstance(statement, ast.If):
            named = (node for node in ast.walk(statement.test) if isinstance(node, ast.NamedExpr))
            yield from (ast.Assign([node.target], node.value) for node in named)
            yield from _flattened(statement.body + statement.orelse)
        else:
            yield statement


def _is_read(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name("getattr" | "hasattr"), [_, ast.Constant(name), *_]):
            return name in _FIELDS
        case ast.Call(ast.Attribute(_, "get"), [ast.Constant(name), *_]):
            return name in _FIELDS
        case ast.Subscript(ast.Attribute(_, "choices"), _, ast.Load()):
            return True
        case ast.Call(ast.Attribute(_, "get_final_completion")):
            return True
    return field_of(node) in _FIELDS


def _holds_read(node: ast.AST) -> bool:
    return any(_is_read(each) or is_none_test(each) for each in ast.walk(node))


def _is_same_shape(old: ast.expr, new: ast.expr) -> bool:
    if isinstance(old, ast.Call) and isinstance(new, ast.Call):
        return last_name(old.func) == last_name(new.func) and len(old.args) == len(new.args)
    return type(old) is type(new) and len(list(ast.iter_child_nodes(old))) == len(list(ast.iter_child_nodes(new)))


def _dict_pairs(old: ast.Dict, new: ast.Dict) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    after = {key.value: value for key, value in zip(new.keys, new.values, strict=True) if isinstance(key, ast.Constant)}
    for key, value in zip(old.keys, old.values, strict=True):
        name = key.value if isinstance(key, ast.Constant) else object()
        partner = after.get(name) or after.get(_RENAMED_KEYS.get(str(name), ""))  # type: ignore[call-overload]
        if partner and name not in ("type", "function"):
            yield from read_pairs(value, partner)
        elif name != "role":
            yield from _unpaired(value)


def _list_pairs(old: list[object], new: list[object]) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    before, after = ([node for node in nodes if isinstance(node, ast.AST)] for nodes in (old, new))
    if before and isinstance(before[0], ast.stmt | ast.keyword):
        partners = _aligned(before, after)
        # A statement may have gone under a `with`.
        added: dict[ast.AST, Sequence[ast.AST]] = {
            node: node.body for node in after if isinstance(node, ast.With) and node not in partners.values()
        }
        if added:
            after = [each for node in after for each in added.get(node, [node])]
            partners = _aligned(before, after)
        has_lost_a_guard = any(isinstance(node, ast.If) and node not in partners for node in before)
        if has_lost_a_guard:
            before = [each for node in before for each in ([node] if node in partners else _flattened([node]))]
            partners = _aligned(before, after)
    else:
        partners = dict(zip(before, after, strict=True)) if len(before) == len(after) else {}
    for node in before:
        yield from read_pairs(node, partners[node]) if node in partners else _unpaired(node)


def _unpaired(node: ast.AST) -> Iterator[tuple[ast.expr, None]]:
    yield from ((read, None) for read, _ in read_pairs(node, node) if not is_none_test(read))


def _aligned(old: Sequence[ast.AST], new: Sequence[ast.AST]) -> dict[ast.AST, ast.AST]:
    """Statements of the same kind, in order. Between those that are plainly the same, the most alike go together."""
    if list(map(_kind, old)) == list(map(_kind, new)):
        return dict(zip(old, new, strict=True))
    partners: dict[ast.AST, ast.AST] = {}
    before, after = ([(_kind(node), _words(node)) for node in nodes] for nodes in (old, new))
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag == "equal":
            partners.update(zip(old[i1:i2], new[j1:j2], strict=True))
            continue

        @cache
        def best(i: int, j: int, i2: int = i2, j2: int = j2) -> tuple[float, tuple[tuple[int, int], ...]]:
            if i == i2 or j == j2:
                return 0, ()
            options = [best(i + 1, j), best(i, j + 1)]
            (old_kind, old_words), (new_kind, new_words) = before[i], after[j]
            if old_kind == new_kind:
                score, pairs = best(i + 1, j + 1)
                likeness = (1 + len(old_words & new_words)) / (1 + len(old_words | new_words))
                options.insert(0, (score + likeness, ((i, j), *pairs)))
            return max(options, key=lambda option: option[0])

        partners.update((old[i], new[j]) for i, j in best(i1, j1)[1])
    return partners


def _kind(node: ast.AST) -> tuple[type, str | None]:
    match node:
        case ast.Assign([target, *_]) | ast.AugAssign(target) | ast.AnnAssign(target):
            return type(node), last_name(target)
        case ast.Expr(ast.Call(function)):
            return ast.Expr, last_name(function)
        case ast.keyword():
            return ast.keyword, node.arg
    return type(node), getattr(node, "name", None)


def _words(node: ast.AST) -> frozenset[str]:
    """The user's own names and texts, which a migration keeps."""
    words = (str(it.value) if isinstance(it, ast.Constant) else last_name(it) for it in ast.walk(node))
    return frozenset(words) - _FIELDS - {"", "0"}
