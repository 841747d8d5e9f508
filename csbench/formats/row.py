"""One object or table row from a user's file, read leniently by name and strictly by value."""

import math
from typing import Any

from csbench.errors import InputError
from csbench.formats.files import plain_name
from csbench.records import Json


class Row:
    """Each getter takes a field's possible names, best first, and marks the field as used."""

    def __init__(self, data: object, where: str) -> None:
        if not isinstance(data, dict):
            raise InputError(f"{where}: expected an object with named fields, not {data!r:.40}")
        self.where = where
        self._data: Json = dict(data)
        self._names = {plain_name(name): name for name in data}

    def error(self, message: str) -> InputError:
        return InputError(f"{self.where}: {message}")

    def take(self, *names: str) -> Any:
        for name in map(plain_name, names):
            if name in self._names and self._data.get(self._names[name]) is not None:
                return self._data.pop(self._names[name])
        return None

    def text(self, *names: str) -> str | None:
        """A whole number counts as text, since ids and speakers are often saved as one."""
        value = self.take(*names)
        if value is None or isinstance(value, str):
            return value
        if type(value) is not int:
            raise self.error(f"{names[0]!r} should be text, not {value!r:.40}")
        return str(value)

    def label(self, *names: str) -> str | None:
        """Text without its surrounding space. A blank is no label."""
        return (self.text(*names) or "").strip() or None

    def items(self, *names: str) -> list[Any] | None:
        value = self.take(*names)
        if value is None or isinstance(value, list):
            return value
        raise self.error(f"{names[0]!r} should be a list, not {value!r:.40}")

    def milliseconds(self, *names: str, unit_ms: int = 1) -> int | None:
        value = self.take(*names)
        if value is None or value == "":
            return None
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not 0 <= number < 1e12:
            raise self.error(f"{names[0]!r} should be a time from 0 up, not {value!r:.40}")
        return round(number * unit_ms)

    def unused(self) -> Json:
        return {name: value for name, value in self._data.items() if value is not None}
