"""A user's own normaliser, named `module:name` or `path/to/file.py:name`."""

import hashlib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from types import ModuleType

from csbench.errors import InputError
from csbench.files import expanded
from csbench.text.normalizer import Languages, Normalizer
from csbench.usercode import Code, blaming, find_code, is_script, load

OwnCode = Mapping[str, Code]
"""By the normaliser's name."""

_located: ContextVar[OwnCode] = ContextVar("located")


def find_own(names: Iterable[str]) -> OwnCode:
    """The code of those that are the user's, for a worker to load with `located`."""
    return {name: code for name in names if ":" in name and (code := _find(name))}


@contextmanager
def located(code: OwnCode) -> Iterator[None]:
    """Load from these places, since a name is a path on the machine where it was typed."""
    token = _located.set(code)
    try:
        yield
    finally:
        _located.reset(token)


def load_own(spec: str) -> Normalizer:
    """The function or `Normalizer` subclass of that name, signed with a hash of its source."""
    place, _, attribute = spec.rpartition(":")
    is_file = is_script(place)
    with _blaming(spec, "can't be loaded"):
        code = _located.get({}).get(spec) or _find(spec)
        if is_file and not code:
            raise InputError(f"there is no normaliser file {expanded(place)}")
        module = load(code) if code else import_module(place)
        found = getattr(module, attribute, None)
        if isinstance(found, type) and issubclass(found, Normalizer):
            base = found
        elif callable(found) and not isinstance(found, type):
            base = type(attribute, (_Function,), {"function": staticmethod(found)})
        else:
            raise InputError(f"{place} has no function or Normalizer subclass named {attribute!r}")
        # A signature is published, so it names no folder.
        name = f"{Path(place).name if is_file else place}:{attribute}"
        source = _source_hash(module, inspect.getmodule(found))
        made: Normalizer = type(attribute, (_Own, base), {"name": name, "_source": source})()
    return made


class _Function(Normalizer):
    function: Callable[[str], object]

    def tokens(self, text: str, languages: Languages) -> list[str]:
        result = self.function(text)
        if not isinstance(result, str):
            raise InputError(
                f"the normaliser {self.name} must return a string, but gave {result!r:.60} "
                f"for {text[:60]!r}"
            )
        return result.split()


class _Own(Normalizer):
    """Goes in front of the user's class, to sign it and to explain its failures."""

    _source: str

    def signature(self, languages: Languages) -> str:
        with _blaming(self.name, "can't give its signature"):
            return f"{super().signature(languages)}+source:{self._source}"

    def tokens(self, text: str, languages: Languages) -> list[str]:
        with _blaming(self.name, f"failed on {text[:60]!r}"):
            return self._checked(super().tokens(text, languages))

    def pair(
        self, reference: str, hypothesis: str, languages: Languages
    ) -> tuple[list[str], list[str]]:
        with _blaming(self.name, f"failed on {reference[:60]!r}"):
            said, heard = super().pair(reference, hypothesis, languages)
        return self._checked(said), self._checked(heard)

    def join(self, tokens: list[str]) -> str:
        with _blaming(self.name, "failed to join tokens"):
            return super().join(tokens)

    def _checked(self, tokens: object) -> list[str]:
        # A string in place of a list would be aligned by its letters, without complaint.
        if not isinstance(tokens, list) or not all(isinstance(token, str) for token in tokens):
            raise InputError(
                f"the normaliser {self.name} must give a list of strings, but gave {tokens!r:.60}"
            )
        return tokens


def _blaming(name: str, what: str) -> AbstractContextManager[None]:
    return blaming(f"the normaliser {name} {what}")


def _find(spec: str) -> Code | None:
    place = spec.rpartition(":")[0]
    place = str(expanded(place).resolve()) if is_script(place) else place
    return find_code(place, Path.cwd(), shadows=True)


def _source_hash(*modules: ModuleType | None) -> str:
    files = dict.fromkeys(getattr(module, "__file__", None) for module in modules)
    source = b"".join(Path(file).read_bytes() for file in files if file)
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()[:8]
