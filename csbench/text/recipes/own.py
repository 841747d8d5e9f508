"""A user's own normaliser, named `module:name` or `path/to/file.py:name`."""

import contextlib
import hashlib
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

from csbench.errors import CsbenchError, InputError
from csbench.text.normalizer import Languages, Normalizer

_NOT_THE_USERS = (str(Path(__file__).parents[1]), importlib.__file__, contextlib.__file__, "<")


def load_own(spec: str) -> Normalizer:
    """The function or `Normalizer` subclass of that name, signed with a hash of its source."""
    place, _, attribute = spec.rpartition(":")
    is_file = place.lower().endswith(".py")
    with _blaming(spec, "can't be loaded"):
        module = _run_file(Path(place).expanduser()) if is_file else _import(place)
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


@contextlib.contextmanager
def _blaming(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except CsbenchError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
        where = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        raise InputError(
            f"the normaliser {name} {what}: {type(error).__name__}: {error}{where}"
        ) from error


def _import(name: str) -> ModuleType:
    with _searching(Path.cwd()):
        return importlib.import_module(name)


def _run_file(path: Path) -> ModuleType:
    """From the source itself: Python's cached bytecode can miss an edit that the hash would see."""
    if not path.is_file():
        raise InputError(f"there is no normaliser file {path}")
    path = path.resolve()
    module = ModuleType(f"csbench_own_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with _searching(path.parent):
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


@contextlib.contextmanager
def _searching(folder: Path) -> Iterator[None]:
    """Import from the folder first, and afterwards last, so that it hides none of our imports."""
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _source_hash(*modules: ModuleType | None) -> str:
    files = dict.fromkeys(getattr(module, "__file__", None) for module in modules)
    source = b"".join(Path(file).read_bytes() for file in files if file)
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()[:8]
