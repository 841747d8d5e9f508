"""A recording's channels: picking one for a clip, or making a clip of each."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from csbench.errors import InputError, first_few
from csbench.records import Clip, Segment, Transcript

_SIDES = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}
_NUMBER = re.compile(r"(?:ch(?:annel)?[ _-]?)?([0-9]{1,3})(?:\.0+)?")


def parse_channel(value: object, first: int = 0) -> int:
    """Return the channel, from 0, that `left`, `right`, `A`, `B` or a number names.

    Numbers count from `first`. Tools disagree on that, so ask `first_number` about a whole column.

    >>> parse_channel("Right"), parse_channel(1), parse_channel("1", first=1)
    (1, 1, 0)
    """
    channel = _position(value, first)
    if channel is None:
        raise InputError(
            f"the channel {str(value)!r} is not left, right or a number. If that field says "
            "something else about the clip, rename it"
        )
    return channel


def first_number(cells: Iterable[tuple[object, str]]) -> int:
    """Return whether a column counts channels from 0 or 1, given each value and its audio's path.

    It counts from 0 if it has a 0, and from 1 if it names a file's last channel that way, as 2 does
    in stereo. Raises InputError if both would fit.

    >>> first_number([(0, "call.wav"), (1, "call.wav")])
    0
    """
    from csbench.audio.inspect import channel_count

    highest: dict[str, int] = {}
    for value, path in cells:
        if (number := _number(value)) == 0:
            return 0
        if number is not None:
            highest[path] = max(number, highest.get(path, 0))
    in_doubt = None
    for path, number in highest.items():
        if (count := channel_count(path)) == number > 1:
            return 1
        if count > number:
            in_doubt = number
    if in_doubt:
        raise InputError(
            f"channel {in_doubt} means one channel if they count from 0, and another if from 1, "
            "and no row shows which. Write left or right, or add a row for channel 0 or the last"
        )
    return 1


def split_channels(
    clips: Iterable[Clip], roles: Sequence[str], problems: list[str]
) -> Iterator[Clip]:
    """Yield a clip for each channel of each clip, with its part of the reference.

    `roles` names the channels in order. Each new clip has the fields `role` and `recording`.

    >>> said = Transcript.of((Segment("hello", speaker="Agent"),))
    >>> parts = split_channels([Clip("call", reference=said)], ["agent", "customer"], [])
    >>> [(part.id, part.source.channel, part.reference.text) for part in parts]
    [('call-agent', 0, 'hello'), ('call-customer', 1, '')]
    """
    roles = [role.strip() for role in roles]
    if len({_plain(role) for role in roles} - {""}) < max(len(roles), 2):
        raise InputError("--channels takes a different name for each channel, as agent,customer")
    calls: dict[str, str] = {}  # the first clip of each file, which names the call
    for clip in clips:
        try:
            if clip.source.channel is not None:
                raise InputError("it has a channel already: drop that field, or --channels")
            references = _references(clip.reference, roles)
        except InputError as error:
            problems.append(f"{clip.origin}: {clip.id!r}: {error}")
            continue
        call = clip.fields.get("recording") or calls.setdefault(clip.source.path, clip.id)
        for channel, (role, reference) in enumerate(zip(roles, references, strict=True)):
            yield replace(
                clip,
                id=f"{clip.id}-{role}",
                source=replace(clip.source, channel=channel),
                reference=reference,
                fields=clip.fields | {"role": role, "recording": call},
            )


def _references(whole: Transcript | None, roles: Sequence[str]) -> list[Transcript | None]:
    """Share a reference out among the roles. Raises InputError if any word would be left over."""
    if whole is None:
        return [None] * len(roles)
    if not whole.segments and (labelled := _by_label(whole.text, roles)):
        whole = replace(whole, text=Transcript.of(labelled).text, segments=labelled)
    segments = [part for segment in whole.segments for part in _by_speaker(segment)]
    names = {_plain(role): channel for channel, role in enumerate(roles)}
    numbers = {_number(each.channel) for each in (*segments, *whole.turns, *whole.ignored)}
    first = 0 if 0 in numbers else 1  # as STM and RTTM count

    def channel_of(segment: Segment) -> int | None:
        for name in (segment.speaker, segment.channel):
            if name and _plain(name) in names:
                return names[_plain(name)]
        # Files about mono audio put everyone on one channel, which says nothing about sides.
        position = _position(segment.channel, first) if len(sides) > 1 else None
        return position if position is not None and position < len(roles) else None

    sides = {each.channel for each in segments or whole.turns}
    spoken = [each for each in segments if _plain(each.text)] or whole.turns
    strangers = dict.fromkeys(each.speaker for each in spoken if channel_of(each) is None)
    fix = f"start each turn with {' or '.join(f'`{role}:`' for role in roles)}"
    if named := [repr(name) for name in strangers if name]:
        raise InputError(
            f"its reference has words of {first_few(named)}, who is on no channel of "
            f"{','.join(roles)}: use the reference's names in --channels, or {fix}"
        )
    if strangers or sorted(_plain(whole.text)) != sorted(
        _plain(Transcript.of(tuple(segments)).text)
    ):
        raise InputError(f"its reference doesn't say who speaks all of its words: {fix}")

    def own(parts: Iterable[Segment], channel: int) -> tuple[Segment, ...]:
        return tuple(
            replace(each, channel=None) for each in parts if channel_of(each) in (channel, None)
        )

    references: list[Transcript | None] = []
    for channel in range(len(roles)):
        part = replace(
            Transcript.of(own((each for each in segments if _plain(each.text)), channel)),
            languages=whole.languages,
            turns=own(whole.turns, channel),
            ignored=own(whole.ignored, channel),
            evaluated=own(whole.evaluated, channel),
        )
        references.append(None if whole.is_wordless and not part.turns else part)
    return references


def _by_label(text: str, roles: Sequence[str]) -> tuple[Segment, ...]:
    """Cut a text that starts with a role's label at each such label, however it is laid out."""
    before, *parts = re.split(rf"(?i)(?<!\w)({'|'.join(map(re.escape, roles))}) ?:", text)
    turns = zip(parts[::2], parts[1::2], strict=True)
    return () if _plain(before) else tuple(Segment(said.strip(), speaker=by) for by, said in turns)


def _by_speaker(segment: Segment) -> Iterator[Segment]:
    """Yield the segment, cut wherever its words name another speaker."""
    if all(word.speaker in (None, segment.speaker) for word in segment.words):
        yield segment
        return
    for speaker, run in groupby(segment.words, lambda word: word.speaker or segment.speaker):
        words = tuple(run)
        text, start, end = " ".join(w.text for w in words), words[0].start_ms, words[-1].end_ms
        yield replace(segment, text=text, start_ms=start, end_ms=end, speaker=speaker, words=words)


def _position(value: object, first: int) -> int | None:
    number = _number(value)
    if number is None:
        return _SIDES.get(str(value).strip().lower())
    return number - first if number >= first else None


def _number(value: object) -> int | None:
    found = _NUMBER.fullmatch(str(value).strip().lower())
    return int(found[1]) if found else None


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())
