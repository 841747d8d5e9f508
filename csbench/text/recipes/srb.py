"""`srb`: Speech Robust Bench's recipe."""

import string

from csbench.text.normalizer import Languages, Normalizer

_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)


class SpeechRobustBench(Normalizer):
    """Lower case, with ASCII punctuation deleted and no space put in its place."""

    name = "srb"

    def tokens(self, text: str, languages: Languages) -> list[str]:
        return text.lower().translate(_WITHOUT_PUNCTUATION).split()
