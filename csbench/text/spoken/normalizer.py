"""The `spoken` normaliser."""

import re

from csbench.text.basic import Basic
from csbench.text.normalizer import Languages

_TAG = re.compile(r"\[[^\[\]]{1,60}\]|<[^\s<>][^<>]{0,60}>")


class Spoken(Basic):
    name = "spoken"

    def __init__(
        self, punctuation: str | None = None, equivalents: tuple[tuple[str, ...], ...] = ()
    ) -> None:
        super().__init__(punctuation)
        self._equivalents = equivalents

    def tokens(self, text: str, languages: Languages) -> list[str]:
        return super().tokens(_TAG.sub(" ", text), languages)
