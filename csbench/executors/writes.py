"""Writing files from a worker, which may be on a machine that can't see them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import ParamSpec

P = ParamSpec("P")
Write = Callable[[], object]

_held: ContextVar[list[Write] | None] = ContextVar("held", default=None)


def on_coordinator(write: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
    """Have this done on the machine that started the work, before it sees the call's result."""
    if (held := _held.get()) is None:
        write(*args, **kwargs)
    else:
        held.append(partial(write, *args, **kwargs))


@contextmanager
def holding_writes() -> Iterator[list[Write]]:
    token = _held.set(held := list[Write]())
    try:
        yield held
    finally:
        _held.reset(token)
