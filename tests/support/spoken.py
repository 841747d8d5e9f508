import jiwer

from csbench.text.spoken import Spoken

SPOKEN = Spoken()


def errors(reference, hypothesis, languages="en"):
    """Counted by jiwer, from the tokens that `spoken` gives."""
    said, heard = SPOKEN.pair(reference, hypothesis, tuple(languages.split()))
    if not said:
        return len(heard)
    counts = jiwer.process_words(" ".join(said), " ".join(heard))
    return counts.substitutions + counts.deletions + counts.insertions


def table(text):
    return [[cell.strip() for cell in line.split("|")] for line in text.strip().splitlines()]
