"""A stream's raw response, which is its timed messages, and the figures that follow from it."""

from collections.abc import Callable
from functools import cache

from csbench.records import Json, Record, StreamFigures


class Received(Record, frozen=True):
    at_ms: float
    message: Json


class StreamLog(Record, frozen=True):
    """Every message of a stream, with times that count from the start of the audio."""

    audio_end_ms: float
    late_ms: float
    """The most that any frame was sent after its time."""
    messages: list[Received]


class Change(Record, frozen=True):
    """What one message does to the text on a live caption."""

    final: str = ""
    """Text that is now settled. It is joined on as it is, so it brings its own spaces."""
    partial: str | None = None
    """The guess at what follows all that is settled. None where a message makes no guess."""
    appends: bool = False
    """Whether `partial` adds to the last guess, rather than replacing it."""


def figures(log: StreamLog, read: Callable[[Json], Change | None]) -> StreamFigures:
    """Work out a stream's delays and revisions, with `read` saying what each message changes."""
    first_partial = last_final = None
    revised = shown = 0
    guess = settled = ""
    for received in log.messages:
        if (change := read(received.message)) is None:
            continue
        settled += change.final
        if change.final.strip():
            last_final = max(round(received.at_ms - log.audio_end_ms, 2), 0)
        # A final may settle only the start of a guess, so the rest is judged by the next guess.
        if change.partial is not None:
            partial = guess + change.partial if change.appends and not settled else change.partial
            taken_back, added = _compare(guess, settled, partial)
            revised, shown = revised + taken_back, shown + added
            guess, settled = partial, ""
            if shown and first_partial is None:
                first_partial = received.at_ms
    return StreamFigures(
        first_partial, last_final, revised + _compare(guess, settled, "")[0], shown
    )


def _compare(guess: str, settled: str, partial: str) -> tuple[int, int]:
    """Count the words of a guess that are gone, and the words of the next guess that are new."""
    from rapidfuzz.distance import LCSseq, Prefix

    if not settled:  # one guess can grow for an hour, so skip the start that is unchanged
        start = guess.rfind(" ", 0, Prefix.similarity(guess, partial)) + 1
        guess, partial = guess[start:], partial[start:]
    words = _word_finder()
    old, new = words(guess.casefold()), words((settled + partial).casefold())
    if old and len(new) >= len(old) and new[len(old) - 1].startswith(old[-1]):
        old[-1] = new[len(old) - 1]  # a word that was still being spelt out
    first_guessed = len(new) - len(words(partial))
    blocks = LCSseq.editops(old, new).as_matching_blocks()
    kept = [index for block in blocks for index in range(block.b, block.b + block.size)]
    carried = sum(index >= first_guessed for index in kept)
    return len(old) - len(kept), len(new) - first_guessed - carried


@cache
def _word_finder() -> Callable[[str], list[str]]:
    """Return a function that lists words without punctuation. An unspaced character is a word."""
    import regex

    from csbench.providers.words import UNSPACED

    letters = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+"
    pattern = rf"(?V1)(?=\p{{L}})[{UNSPACED}]\p{{M}}*|{letters}(?:['’]{letters})*"
    return regex.compile(pattern).findall
