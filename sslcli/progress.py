"""How library code reports long work without printing: the command line installs a watcher."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeAlias

Advance: TypeAlias = Callable[[int], None]
Watcher: TypeAlias = Callable[[str, int | None], AbstractContextManager[Advance]]

_watchers: list[Watcher] = []


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.pop()


@contextmanager
def step(description: str, total: int | None = None) -> Iterator[Advance]:
    """Mark a piece of work. Call the yielded function with each amount of `total` that gets done."""
    if not _watchers:
        yield lambda amount: None
        return
    with _watchers[-1](description, total) as advance:
        yield advance
