"""Keeps the trees of texts between runs. A tree depends on no other file and on no setting."""

from functools import cache
from pathlib import Path

from migrator.project.cache import Cache, version_of
from migrator.syntax.parse import FlatTree, flat_tree


def cached_tree(text: str, trees: Cache) -> FlatTree:
    from msgspec import msgpack

    key = _version() + text.encode(errors="surrogatepass")
    if packed := trees.load(key):
        rows, comments = msgpack.decode(packed)
        return rows, list(map(tuple, comments))
    tree = flat_tree(text)
    trees.save(key, msgpack.encode(tree))
    return tree


@cache
def _version() -> bytes:
    return version_of(Path(__file__).parents[1] / "syntax", Path(__file__).parent)
