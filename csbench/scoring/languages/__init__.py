"""Code-switching metrics, which need to know the language of each word of the reference."""

from csbench.scoring.languages.detection import LanguageId
from csbench.scoring.languages.errors import LostSpan, LostSpans
from csbench.scoring.languages.profile import LanguageProfile
from csbench.scoring.languages.tags import LanguageView, languages_of

__all__ = ["LanguageId", "LanguageProfile", "LanguageView", "LostSpan", "LostSpans", "languages_of"]
