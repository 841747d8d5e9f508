"""Inline marks on embedded words: `<tag word>` as in PIER, `**word**` as in CS-FLEURS."""

import re

from msgspec.structs import replace

from csbench.records import Segment, Transcript, Word

# Asterisks inside a word are a masked swear word, not a mark.
_MARKED = re.compile(r"<tag\s++([^<>]*+)>|(?<![A-Za-z*])\*\*([^\s*][^*]*)\*\*(?!\*)")


def has_marks(text: str) -> bool:
    return ("**" in text or "<tag" in text) and _MARKED.search(text) is not None


def marks_as_tags(reference: Transcript, matrix: str, embedded: str) -> Transcript:
    """The reference without its marks, and with a language on every word in their place."""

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
