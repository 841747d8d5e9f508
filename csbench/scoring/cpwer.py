"""cpWER: each speaker's words against those of the provider's speaker that fits them best."""

from collections import defaultdict

from rapidfuzz.distance import Levenshtein

from csbench.scoring.annotations import Annotations
from csbench.scoring.assignment import best_mapping
from csbench.scoring.wer import WordErrors, word_errors
from csbench.text.alignment import find_edits


def cp_word_errors(reference: Annotations, hypothesis: Annotations) -> WordErrors:
    said, heard = _by_speaker(reference), _by_speaker(hypothesis)
    # What pairing two speakers saves, against deleting the one and inserting the other.
    gains = {
        (speaker, guess): len(own) + len(other) - Levenshtein.distance(own, other)
        for speaker, own in said.items()
        for guess, other in heard.items()
    }
    texts = [(said.pop(speaker), heard.pop(guess)) for speaker, guess in best_mapping(gains)]
    texts += [(own, []) for own in said.values()] + [([], other) for other in heard.values()]
    edits = [edit for own, other in texts for edit in find_edits(own, other)]
    return word_errors(edits, len(reference.tokens))


def _by_speaker(annotations: Annotations) -> dict[str | None, list[str]]:
    """Words with no speaker count as those of one more."""
    tokens = defaultdict(list)
    for token, speaker in zip(annotations.tokens, annotations.speakers, strict=True):
        tokens[speaker].append(token)
    return dict(tokens)
