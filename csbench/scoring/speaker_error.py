"""The share of aligned words that went to the wrong speaker, under the best mapping."""

from collections import Counter

from csbench.scoring.annotations import Annotations
from csbench.scoring.assignment import best_mapping
from csbench.scoring.counts import Share
from csbench.text.alignment import Alignment


def speaker_errors(alignment: Alignment, reference: Annotations, hypothesis: Annotations) -> Share:
    said, heard = reference.speakers, hypothesis.speakers
    words = Counter((said[at], heard[to]) for at, to in alignment.pairs if said[at] is not None)
    labelled = {pair: count for pair, count in words.items() if pair[1] is not None}
    right = sum(labelled[pair] for pair in best_mapping(labelled))
    return Share(words.total() - right, words.total())
