"""Keeping once what the rows of a manifest repeat."""

from functools import lru_cache

from csbench.records import Json

_REMEMBERED = 4096


class SharedFields:
    """Gives equal fields as one object, so none may be changed. A dict is a third of a clip."""

    def __init__(self) -> None:
        # `typed` keeps 1, 1.0 and true apart.
        self._value = lru_cache(_REMEMBERED, typed=True)(lambda value: value)
        self._fields = lru_cache(_REMEMBERED, typed=True)(self._of_shared_values)

    def __call__(self, fields: Json) -> Json:
        try:
            return self._fields(**fields)
        except TypeError:  # a list or an object is among them
            return fields

    def _of_shared_values(self, /, **fields: object) -> Json:
        return {self._value(name): self._value(value) for name, value in fields.items()}
