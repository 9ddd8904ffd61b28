"""Results kept by content, shared between processes and safe to kill."""

import functools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import diskcache

from figsmith.machine import cache_folder

Item = TypeVar("Item")
Result = TypeVar("Result")
KEPT_BYTES = 2**30
PAID = "endpoint"
"""The cache of endpoints' replies, which cost money and are never trimmed."""
FEATURES = "features"
"""The cache of encoded images, which is trimmed as it is written, since one epoch could fill a disk."""


@functools.cache
def _open(folder: Path) -> diskcache.Cache:
    return diskcache.Cache(
        str(folder), size_limit=KEPT_BYTES, cull_limit=10 if folder.name == FEATURES else 0
    )


def trim() -> int:
    """Drops the oldest entries of each cache that is over its size, and returns the bytes freed."""
    freed = 0
    for database in cache_folder().glob("*/cache.db"):
        if database.parent.name != PAID:
            store = _open(database.parent)
            freed += store.volume()
            store.cull()
            freed -= store.volume()
    return max(freed, 0)


def cached(
    name: str,
    items: Sequence[Item],
    key: Callable[[Item], str],
    compute: Callable[[list[Item]], Iterable[Result]],
    keep: Callable[[Result], bool] = lambda _: True,
) -> list[Result]:
    """A result per item. `compute` sees each missing key once, and what it yields is stored straight away."""
    store = _open(cache_folder() / name)
    keys = [key(item) for item in items]
    found: dict[str, Result] = {k: hit for k in dict.fromkeys(keys) if (hit := store.get(k)) is not None}
    missing = {k: item for k, item in zip(keys, items, strict=True) if k not in found}
    if missing:
        for k, result in zip(missing, compute(list(missing.values())), strict=True):
            found[k] = result
            if keep(result):
                store[k] = result
    return [found[k] for k in keys]
