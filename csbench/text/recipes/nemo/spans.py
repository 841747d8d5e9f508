"""Finding the spans of a text in which one of NeMo's classes of token matches."""

import re
from functools import cache, lru_cache

import msgspec

WHITE_SPACE = " \t\n\r\xa0"
"""All that NeMo takes for white space."""

_WORD = re.compile(f"([{WHITE_SPACE}]*)([^{WHITE_SPACE}]+)")
# NeMo cuts a word that holds one of these at its punctuation, whether or not a class matches.
_NEVER_PLAIN = re.compile("[0-9$€₩£¥#%]")
_REMEMBERED = 100_000

States = frozenset[int]

FEW_DIGITS = 4
"""For a span with no more digits than this, there is a smaller and quicker tagger."""


class Classes(msgspec.Struct, frozen=True):
    """For each class of token (dates, money and so on), an automaton of the text that it takes.

    State `s` has the arcs from `offsets[s]` to `offsets[s + 1]` in `labels` and `targets`.
    """

    always_open: list[int]
    """The gates to plain words and to punctuation."""
    starts: list[int]
    finals: dict[int, int]
    """For each final state, the gate to its class: a label that the tagger reads to enter it."""
    offsets: list[int]
    labels: bytes
    targets: bytes
    """An array of C ints."""


class Matcher:
    """Runs all the classes' automata at once.

    A token starts and ends only at white space or punctuation. Whatever is no letter or digit is
    taken for those, which can only send NeMo too much.
    """

    def __init__(self, classes: Classes) -> None:
        self._classes = classes
        self._targets = memoryview(classes.targets).cast("i")
        self._start = frozenset(classes.starts)
        self._step = lru_cache(_REMEMBERED)(self._find_step)
        self._matched = cache(self._find_matched)
        self._read = lru_cache(_REMEMBERED)(self._find_read)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where runs of whole words start and end. No token reaches across the edge of one."""
        spans: list[tuple[int, int]] = []
        begun: dict[States, int] = {}  # tokens that may go on, and where the earliest began
        for word in _WORD.finditer(text):
            first = None
            going: dict[States, int] = {}
            for states, start in begun.items():
                matches, after = self._read(states, word[0])
                if matches and first is None:
                    first = start
                if after:
                    going.setdefault(after, start)
            matches, after = self._read(None, word[2])
            if matches and first is None:
                first = word.start(2)
            if after:
                going.setdefault(after, word.start(2))
            begun = going
            if first is not None:
                while spans and spans[-1][1] > first:
                    first = min(first, spans.pop()[0])
                spans.append((first, word.end()))
        return spans

    def gates(self, text: str, start: int) -> list[int]:
        """The gates to the classes that match from there."""
        gates = set(self._classes.always_open)
        if start == 0 or not text[start - 1].isalnum():
            states = self._start
            for end in range(start + 1, len(text) + 1):
                if not (states := self._step(states, text[end - 1])):
                    break
                if not text[end : end + 1].isalnum():
                    gates |= self._matched(states)
        return sorted(gates)

    def _find_read(self, begun: States | None, word: str) -> tuple[bool, States]:
        """Whether a token ends in the word, and which go on. `None` asks of those begun in it."""
        matches = begun is None and bool(_NEVER_PLAIN.search(word))
        states = self._start if begun is None else begun
        for character, following in zip(word, word[1:] + " ", strict=True):
            states = self._step(states, character)
            if not following.isalnum() and character not in WHITE_SPACE:
                matches = matches or bool(self._matched(states))
            if begun is None and following != " " and not character.isalnum():
                states |= self._start
            elif begun and not states:
                break
        return matches, states

    def _find_step(self, states: States, character: str) -> States:
        labels, offsets = self._classes.labels, self._classes.offsets
        for byte in character.encode():
            arcs = (labels.find(byte, offsets[state], offsets[state + 1]) for state in states)
            states = frozenset(self._targets[arc] for arc in arcs if arc >= 0)
        return states

    def _find_matched(self, states: States) -> frozenset[int]:
        finals = self._classes.finals
        return frozenset(finals[state] for state in states if state in finals)
