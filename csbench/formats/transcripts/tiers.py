"""Praat's TextGrid and ELAN's EAF, whose tiers hold speech or something about it."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from csbench.errors import InputError
from csbench.formats.files import TextFile
from csbench.formats.row import to_milliseconds
from csbench.formats.timed import in_time_order, seconds, span
from csbench.formats.transcripts.document import Document, whole_file
from csbench.formats.transcripts.labels import segments_without_labels
from csbench.records import Segment, Transcript, Word


def _named(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![^\W\d_])(?:{words})s?(?![^\W\d_])")


_UTTERANCES = _named(r"text|tx|orth?\w*|transcri\w*|utterance|utt|sentence|phrase|speech|spch")
_WORDS = _named("word|wrd|token")
_NOT_SPEECH = _named(
    r"phon(?:e|eme|etic)?|phn|ipa|kan|(?<!-)mau|syll\w*|tone|morph\w*|gloss(?:es)?|pos|lemma|ref"
    r"|translat\w*|ft[a-z]?|note|comment|gesture|gaze|noise|event|lang|language|topic"
)
_PAUSES = frozenset({"", "sil", "sp", "spn", "<sil>", "<eps>", "<p:>", "{SL}"})
# Praat reads only the texts and the numbers that stand alone, so its two layouts are one format.
_PRAAT_VALUE = re.compile(r'"((?:[^"]++|"")*+)"|![^\n]*|(?<![^\s=])(-?[\d.][\d.eE+-]*+)(?!\S)')


class _Tier(NamedTuple):
    name: str
    participant: str | None
    intervals: list[tuple[int, int, str]]

    @property
    def rank(self) -> int:
        """How surely its name says that it is the transcript."""
        return 2 if _UTTERANCES.search(self.name) else 1 if _WORDS.search(self.name) else 0

    @property
    def speaker(self) -> str | None:
        rest = _WORDS.sub("", _UTTERANCES.sub("", self.name)).strip(" -_@:.")
        return self.participant or rest or None


def read_textgrid(file: TextFile, problems: list[str]) -> list[Document]:
    """Read a TextGrid in Praat's long or short text layout."""
    found = _PRAAT_VALUE.finditer("\n".join(file.lines()))
    values = (each[each.lastindex].replace('""', '"') for each in found if each.lastindex)
    tiers = []
    try:
        _, kind, _, _, count = (next(values) for _ in range(5))
        for _ in range(int(count) if kind == "TextGrid" else 0):
            tiers.append(_praat_tier(values, file.name))
        is_whole = kind == "TextGrid" and next(values, None) is None
    except (StopIteration, RuntimeError, ValueError):
        is_whole = False
    if not is_whole:
        raise InputError(
            f"{file.name}: this is not a whole TextGrid: its sizes don't match what it holds. "
            "In Praat, use Save as text file"
        )
    return [whole_file(file.path, _transcript(tiers, file.name))]


def _praat_tier(values: Iterator[str], where: str) -> _Tier:
    kind, name, _, _, count = (next(values) for _ in range(5))
    intervals = []
    for _ in range(int(count)):
        *times, text = (next(values) for _ in range(3 if kind == "IntervalTier" else 2))
        if len(times) == 2:  # points are not speech
            start, end = (seconds("0" if time.startswith("-") else time, where) for time in times)
            intervals.append((*span(start, end, where), text))
    return _Tier(name, None, intervals)


def read_elan(file: TextFile, problems: list[str]) -> list[Document]:
    """Read ELAN's top tiers, or their children where they only number the utterances."""
    text = "\n".join(file.lines()).lstrip()
    if "<!DOCTYPE" in text:  # without one, XML can neither define entities nor name other files
        raise InputError(f"{file.name}: an ELAN file has no DOCTYPE; remove it")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(
            f"{file.name}:{error.position[0]}: this is not valid XML ({error})"
        ) from None
    if root.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{file.name}: this is not an ELAN file: it has no ANNOTATION_DOCUMENT")
    slots, time = {}, 0
    for slot in root.iter("TIME_SLOT"):  # they are in order, and one may have no time of its own
        time = to_milliseconds(slot.get("TIME_VALUE"), 1) or time * (
            "TIME_VALUE" not in slot.attrib
        )
        slots[slot.get("TIME_SLOT_ID")] = time
    aligned = {each.get("ANNOTATION_ID"): each for each in root.iter("ALIGNABLE_ANNOTATION")}
    coded = {
        kind.get("LINGUISTIC_TYPE_ID")
        for kind in root.iter("LINGUISTIC_TYPE")
        if kind.get("CONTROLLED_VOCABULARY_REF")
    }

    def read(tier: ElementTree.Element, participant: str | None) -> _Tier:
        name, intervals = tier.get("TIER_ID", ""), []
        for note in tier.iterfind("ANNOTATION/*"):
            timed = aligned.get(note.get("ANNOTATION_REF") or note.get("ANNOTATION_ID"), note)
            start, end = (slots.get(timed.get(f"TIME_SLOT_REF{side}")) for side in "12")
            if start is None or end is None:
                raise InputError(
                    f"{file.name}: an annotation of the tier {name!r:.40} has no times"
                )
            intervals.append((start, max(start, end), note.findtext("ANNOTATION_VALUE", "")))
        return _Tier(name, tier.get("PARTICIPANT", "").strip() or participant, intervals)

    listed = [tier for tier in root.iter("TIER") if tier.get("LINGUISTIC_TYPE_REF") not in coded]
    tops = {t.get("TIER_ID"): read(t, None) for t in listed if not t.get("PARENT_REF")}
    frames = {
        name: top
        for name, top in tops.items()
        if _named("ref").search(top.name) or not any(text.strip() for *_, text in top.intervals)
    }
    children = [
        read(tier, frame.participant)
        for tier in listed
        if (frame := frames.get(tier.get("PARENT_REF", "")))
    ]
    return [whole_file(file.path, _transcript([*tops.values(), *children], file.name))]


def _transcript(tiers: list[_Tier], where: str) -> Transcript:
    """Return the speech on the tiers, once. Each tier that is no layer of another is a speaker."""
    filled = []
    for tier in tiers:
        cleaned = ((start, end, " ".join(text.split())) for start, end, text in tier.intervals)
        if said := [interval for interval in cleaned if interval[2] not in _PAUSES]:
            filled.append(tier._replace(intervals=said))
    kept: list[_Tier] = []
    for tier in sorted(filled, key=lambda tier: (-tier.rank, len(tier.intervals))):
        if _NOT_SPEECH.search(tier.name):
            continue
        if not (twin := next((other for other in kept if _are_layers(tier, other)), None)):
            kept.append(tier)
        elif twin.rank == tier.rank and _letters(twin) != _letters(tier):
            raise InputError(
                f"{where}: either of the tiers {twin.name!r:.40} and {tier.name!r:.40} could be "
                "what was said. Put 'translation' or 'notes' in the other's name, or remove it"
            )
    if filled and not kept:
        raise InputError(
            f"{where}: none of its tiers, such as {filled[0].name!r:.40}, is named as speech is. "
            "Name the one with the words after its speaker, or 'text'"
        )
    segments = (
        Segment(text, start, end, None, speaker, (Word(text, start, end),) if is_words else ())
        for tier in kept
        for speaker, is_words in [(tier.speaker, tier.rank == 1)]
        for start, end, text in tier.intervals
    )
    return Transcript.of(segments_without_labels(in_time_order(segments)))


def _are_layers(one: _Tier, other: _Tier) -> bool:
    """Tell whether two tiers describe the same speech. Two speakers don't share their edges."""
    if one.participant and other.participant:
        return one.participant == other.participant
    if one.speaker == other.speaker or (
        _letters(one) == _letters(other) and one.rank != other.rank
    ):
        return True
    if one.rank and other.rank and one.speaker and other.speaker:  # `Ana - words`, `Tom - words`
        return False
    coarse, fine = sorted((one.intervals, other.intervals), key=len)
    starts, ends = {start for start, _, _ in fine}, {end for _, end, _ in fine}
    return 2 * sum(start in starts and end in ends for start, end, _ in coarse) > len(coarse)


def _letters(tier: _Tier) -> str:
    return "".join(filter(str.isalnum, "".join(text for *_, text in tier.intervals).casefold()))
