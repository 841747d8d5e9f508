"""Short ways to write transcripts in tests."""

from csbench import Segment, Transcript, Word


def tagged(text):
    """`I/en need/en tres/es`. A word with no slash has no tag."""
    parts = [item.partition("/") for item in text.split()]
    words = tuple(Word(word, language=language or None) for word, _, language in parts)
    return Transcript.of((Segment(" ".join(word.text for word in words), words=words),))


def spoken_by(turns):
    """From pairs of a speaker and a text."""
    return Transcript.of(tuple(Segment(text, speaker=speaker) for speaker, text in turns))


def timed_turns(turns):
    """From triples of a speaker, a start and an end in seconds."""
    made = [Segment("", round(a * 1000), round(b * 1000), speaker=who) for who, a, b in turns]
    return Transcript("", turns=tuple(made))
