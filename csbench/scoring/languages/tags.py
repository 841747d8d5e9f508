"""Which language each token of a reference is in, and which of its languages is the matrix."""

import re
from collections import Counter
from itertools import groupby, pairwise

from msgspec.structs import replace

from csbench.records import Segment, Transcript, Word
from csbench.scoring.annotations import Annotations
from csbench.scoring.words import Spans
from csbench.text.alignment import Alignment
from csbench.text.languages import language_code
from csbench.text.normalizer import Languages
from csbench.text.scripts import is_latin, script_tagger

MIXED = "mul"
NEUTRAL = frozenset({None, MIXED, "und", "zxx", "mis", "other"})
"""Tags that put a word in no one language."""

# Asterisks inside a word are a masked swear word, not a mark.
_MARKED = re.compile(r"<tag\s++([^<>]*+)>|(?<![A-Za-z*])\*\*([^\s*][^*]*)\*\*(?!\*)")


def languages_of(reference: Transcript, given: Languages) -> Languages:
    """Return the given languages, then any other that the reference's tags name."""
    if not reference.segments:
        return given
    parts: list[Segment | Word] = [*reference.segments, *reference.words()]
    tags = map(language_code, filter(None, dict.fromkeys(part.language for part in parts)))
    return tuple(dict.fromkeys([*given, *(code for code in tags if code not in NEUTRAL)]))


def token_languages(annotations: Annotations, languages: Languages) -> list[str | None]:
    """Return each token's language, from the transcript's tags or else from its script.

    The list is empty where there are no tags and scripts don't tell the languages apart.
    """
    if annotations.has_languages:
        return annotations.languages
    tagger = script_tagger(languages)
    return list(map(tagger, annotations.tokens)) if tagger else []


def native_language(languages: Languages) -> str | None:
    """Return the one language that isn't in Latin script, if scripts tell the languages apart.

    It is taken to be the matrix language, and the Latin one to be embedded in it.

    >>> native_language(("en", "zh")), native_language(("en", "es"))
    ('zh', None)
    """
    others = [code for code in languages if not is_latin(code)]
    return others[0] if len(others) == 1 and script_tagger(languages) else None


class ReferenceLanguages:
    """Where each language stands among a reference's tokens, which are named by position.

    Numbers have no language here, however they are written. A provider that writes `3` shows no
    language, and would otherwise gain on one that has to choose between `three` and `tres`.
    """

    def __init__(
        self, tags: list[str | None], numbers: Spans, languages: Languages, matrix: str | None
    ) -> None:
        """The default `matrix` is the language with the most words. The first listed wins a tie."""
        self.numbers = {at for span in numbers for at in range(*span)}
        self.tags = [None if at in self.numbers else tag for at, tag in enumerate(tags)]
        tagged = {at: tag for at, tag in enumerate(self.tags) if tag and tag not in NEUTRAL}
        self.tagged = tagged
        """The tokens that are in one language."""
        self.sizes = Counter(
            tag for tag in self.tags if tag and (tag == MIXED or tag not in NEUTRAL)
        )
        """How many tokens each language has, and how many are mixed."""
        if not matrix:
            words = Counter(tagged.values())
            matrix = max([*languages, *words], key=words.__getitem__, default=None)
        self.embedded_spans = [
            list(run) for tag, run in groupby(tagged, tagged.__getitem__) if tag != matrix
        ]
        """Each run of tokens in one language that isn't the matrix."""
        self.embedded = {at for span in self.embedded_spans for at in span}
        self.switches = [(a, b) for a, b in pairwise(tagged) if tagged[a] != tagged[b]]
        """The token before each change of language, and the token after it."""
        self.near_switch = {at for switch in self.switches for at in switch}


class LanguageView:
    """An alignment, with the languages of its reference."""

    def __init__(
        self, alignment: Alignment, reference: ReferenceLanguages, heard_numbers: Spans
    ) -> None:
        self.alignment = alignment
        self.reference = reference
        self.tagged, self.switches = reference.tagged, reference.switches
        self.heard_numbers = {at for span in heard_numbers for at in range(*span)}

    def error_positions(self) -> list[int]:
        """Return the reference token of each edit.

        An insertion belongs to the next token, or else to the last. One that only makes a number
        longer belongs to none.
        """
        numbers, last = self.reference.numbers, len(self.reference.tags) - 1
        return [
            at if at < last else last
            for kind, at, heard_at in self.alignment.edits
            if kind != "insert"
            or heard_at not in self.heard_numbers
            or not (at in numbers or at - 1 in numbers)
        ]


def has_marks(text: str) -> bool:
    """Tell whether words are marked as embedded: `<tag word>` (PIER) or `**word**` (CS-FLEURS)."""
    return ("**" in text or "<tag" in text) and _MARKED.search(text) is not None


def marks_as_tags(reference: Transcript, matrix: str, embedded: str) -> Transcript:
    """Return the reference without its marks, and with a language on every word in their place."""

    def tagged(segment: Segment) -> Segment:
        stretches = _MARKED.split(segment.text)  # plain, one kind of mark, the other, plain, ...
        words = tuple(
            Word(text, language=embedded if at % 3 else matrix)
            for at, text in enumerate(stretches)
            if text and not text.isspace()
        )
        return replace(segment, text=_unmarked(segment.text), words=words)

    segments = reference.segments or (Segment(reference.text),)
    return replace(reference, text=_unmarked(reference.text), segments=tuple(map(tagged, segments)))


def _unmarked(text: str) -> str:
    return _MARKED.sub(lambda mark: mark[1] or mark[2] or "", text)
