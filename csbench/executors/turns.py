"""Taking turns at a machine."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    """Threads of one party go together. Parties go one at a time, in the order of their coming."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._line: deque[tuple[object, object]] = deque()

    @contextmanager
    def take(self, party: object) -> Iterator[None]:
        place = party, object()

        def is_up() -> bool:
            return next(each for each in self._line if each is place or each[0] != party) is place

        with self._changed:
            self._line.append(place)
            self._changed.wait_for(is_up)
        try:
            yield
        finally:
            with self._changed:
                self._line.remove(place)
                self._changed.notify_all()
