"""Putting a text's spans through NeMo's tagger, verbaliser and tidying."""

import importlib.util
import itertools
import re
import runpy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import msgspec
import pynini
from pywrapfst import Arc

from csbench.errors import StorageError
from csbench.text.recipes.nemo.spans import FEW_DIGITS, WHITE_SPACE, Classes, Matcher

_SPACES = re.compile(f"[{WHITE_SPACE}]+")
# Tidying only closes up spaces beside punctuation. That changes words in one case: `five ' s`.
_LONE_S = re.compile(r"[A-Za-z] ?[^ A-Za-z0-9] (?=(s(?: \S|$)))")
# NeMo adds up weights in single precision. From this total on, the 0.0001 by which it prefers
# `hundred and ten` to `hundred ten` is rounded away.
_LATE = 2048
_WORD_WEIGHT = 100


class Nemo:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._grammar = cache(self._read_grammar)
        with self._reading():
            packed = (folder / "classes.msgpack").read_bytes()
            classes = msgspec.msgpack.decode(packed, type=Classes)
        self._matcher = Matcher(classes)
        self._parser = _token_parser()
        self._spoken = lru_cache(100_000)(self._speak)

    def normalize(self, text: str) -> str:
        """What NeMo's `normalize` gives, but for spaces beside punctuation."""
        text = text.strip()
        parts: list[str] = []
        done = plain_words = 0
        for start, end in self._matcher.spans(text):
            plain_words += len(text[done:start].split())
            spoken = self._spoken(text[start:end], plain_words * _WORD_WEIGHT >= _LATE)
            if spoken is None:
                return text  # as NeMo does: one token that it can't say spoils the whole text
            parts += text[done:start], spoken
            done = end
        return _LONE_S.sub(self._tidy, _SPACES.sub(" ", "".join([*parts, text[done:]])))

    def _speak(self, span: str, is_late: bool) -> str | None:
        gated = self._with_gates(span)
        if is_late:
            before = gated.add_state()
            gated.add_arc(before, Arc(0, 0, _LATE, gated.start())).set_start(before)
        tagger = "small-tagger" if sum(map(str.isdigit, span)) <= FEW_DIGITS else "tagger"
        if (tagged := _best(gated, self._grammar(tagger))) is None:
            return span
        self._parser(tagged)
        tokens = self._parser.parse()
        spoken = [words for words in map(self._verbalize, tokens) if words is not None]
        return " ".join(spoken) if len(spoken) == len(tokens) else None

    def _with_gates(self, span: str) -> pynini.Fst:
        """The span, offering at each point the gates of the classes that match from there."""
        fst, state = _acceptor(span), 0
        for start, character in enumerate(span):
            for gate in self._matcher.gates(span, start):
                fst.add_arc(state, Arc(gate, gate, 0, state))
            state += len(character.encode())
        return fst

    def _verbalize(self, token: dict[str, Any]) -> str | None:
        verbalizer = self._grammar("verbalizer")
        readings = (_best(_acceptor(fields), verbalizer) for fields in _orders(token))
        return next((reading for reading in readings if reading is not None), None)

    def _tidy(self, found: re.Match[str]) -> str:
        tidied = _best(_acceptor(found[0] + found[1]), self._grammar("tidier")) or ""
        return tidied.removesuffix(found[1]) if tidied.endswith(found[1]) else found[0]

    def _read_grammar(self, name: str) -> pynini.Fst:
        with self._reading():
            return pynini.Fst.read(self._folder / f"{name}.fst")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, msgspec.DecodeError) as error:
            raise StorageError(
                f"NeMo's grammar in {self._folder} is damaged: delete that folder to rebuild it"
            ) from error


def _acceptor(text: str) -> pynini.Fst:
    return pynini.accep(pynini.escape(text))


def _best(text: pynini.Fst, grammar: pynini.Fst) -> str | None:
    lattice = pynini.compose(text, grammar)
    return str(pynini.shortestpath(lattice).string()) if lattice.num_states() else None


def _orders(fields: dict[str, Any]) -> Iterator[str]:
    """A token written out with its fields in every order, one of which the verbaliser takes."""
    if None in fields.values():  # an empty field, on which NeMo gives up
        return
    written = [
        [f" {key} {{ {inner} }} " for inner in _orders(value)]
        if isinstance(value, dict)
        else [f"{key}: true " if isinstance(value, bool) else f'{key}: "{value}" ']
        for key, value in fields.items()
    ]
    for order in [written] if "preserve_order" in fields else itertools.permutations(written):
        yield from map("".join, itertools.product(*order))


def _token_parser() -> Any:
    """NeMo's own, loaded by itself: importing its package takes half a second."""
    package = importlib.util.find_spec("nemo_text_processing")
    assert package and package.origin
    path = Path(package.origin).parent / "text_normalization" / "token_parser.py"
    return runpy.run_path(str(path))["TokenParser"]()
