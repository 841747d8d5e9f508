"""TalkBank's CHAT: the words that were spoken, each with its language and speaker."""

import re
from collections.abc import Iterator

from csbench.errors import InputError
from csbench.formats.files import TextFile
from csbench.formats.limits import DEEPEST, LONGEST_REPETITION, check_length, too_deep
from csbench.formats.transcripts.document import Document, whole_file
from csbench.records import Segment, Transcript, Word
from csbench.text.languages import language_code, language_codes

_UTTERANCE = re.compile(r"\*([^\s:]+):\s*(.*)")
_BULLET = re.compile(r"\x15[^\x15]*?(\d{1,12})_(\d{1,12})-?\x15")
_TOKEN = re.compile(r"\[[^\[\]]*\]|[<>]|[^\s<>\[\]]+")
_PRECODE = re.compile(r"\[-\s*([\w-]+)\s*\]")
_REPEATS = re.compile(r"\[x\s*(\d{1,2})\s*\]")
_SCOPED_LANGUAGE = re.compile(r"\[(@s[^\]]{0,80})\]")
_LANGUAGE_MARK = re.compile(r"@s(?::([\w&+-]+))?(?![a-z])")
# Events, fragments, omitted words, terminators, timed pauses and unintelligible speech.
_UNSPOKEN = re.compile(r"&(?!-)|0(?!\d)|\+|\([\d:.]+\)$|(xxx?|yyy?|www)(@|\W*$)")
# Brackets around swallowed sounds, and the marks of length, stress, pitch and overlap.
_WITHIN_WORD = re.compile(r"↫[^↫]*↫|^&-|[⌈⌉⌊⌋]\d?|[():^ˈˌ↑↓⇗↗→↘⇘≈≋∙°▁▔☺∆∇⁎‹›“”\"„‡\x01-\x04]")


def read_chat(file: TextFile, problems: list[str]) -> list[Document]:
    """Read a `.cha` file as one transcript, with a segment for each utterance."""
    languages: tuple[str, ...] = ()
    segments, length = [], 0
    for number, line in _tiers(file):
        where = f"{file.name}:{number}"
        if line.lower().startswith("@languages:"):
            languages = language_codes(line.partition(":")[2])
        elif utterance := _UTTERANCE.fullmatch(line):
            if line.count("[") != line.count("]"):
                problems.append(f"{where}: its square brackets don't pair up")
            elif (segment := _segment(utterance[1], utterance[2], languages, where)).text:
                segments.append(segment)
                check_length(length := length + len(segment.text), where)
        elif not line.startswith(("@", "%")):
            problems.append(f"{where}: a CHAT line starts with @, %, *SPEAKER: or a tab")
    return [whole_file(file.path, Transcript.of(tuple(segments)), languages)]


def _tiers(file: TextFile) -> Iterator[tuple[int, str]]:
    """Return the lines, each joined to the indented lines that continue it."""
    tiers: list[tuple[int, list[str]]] = []
    for number, line in file.numbered_lines():
        if tiers and line[0].isspace() and not re.match(r"\s+([*%]\w+:\s|@\w)", line):
            tiers[-1][1].append(line.strip())
        else:
            tiers.append((number, [line.strip()]))
    return ((number, " ".join(parts)) for number, parts in tiers)


def _segment(speaker: str, line: str, languages: tuple[str, ...], where: str) -> Segment:
    times = [int(time) for bullet in _BULLET.findall(line) for time in bullet]
    precode = _PRECODE.search(line)
    usual = language_code(precode[1]) if precode else next(iter(languages), None)
    words = tuple(
        Word(part.strip(".,;?!"), language=_language(token, usual, languages), speaker=speaker)
        for token in _spoken(re.sub(r"\x15[^\x15]*\x15", " ", line), where)
        for part in re.split("[_+]", _WITHIN_WORD.sub("", token.partition("@")[0]))
        if any(map(str.isalnum, part))
    )
    used = {word.language for word in words}
    return Segment(
        " ".join(word.text for word in words),
        min(times, default=None),
        max(times, default=None),
        used.pop() if len(used) == 1 else None,
        speaker,
        words,
    )


def _spoken(line: str, where: str) -> list[str]:
    """Return the tokens that were said. A [code] applies to the word or <group> before it."""
    tokens: list[str] = []
    opened: list[int] = []
    scope, marked, repeated = 0, None, 0
    for token in _TOKEN.findall(line.replace("+<", " ")):
        if token == "<":
            opened.append(len(tokens))
            if len(opened) > DEEPEST:
                raise too_deep(where)
        elif token == ">":
            scope = opened.pop() if opened else scope
        elif repeats := _REPEATS.fullmatch(token):
            times = max(int(repeats[1]) - 1, 0)
            # Repetitions of repetitions multiply.
            if (repeated := repeated + times * sum(map(len, tokens[scope:]))) > LONGEST_REPETITION:
                raise InputError(
                    f"{where}: codes such as [x 3] can repeat up to {LONGEST_REPETITION:,} "
                    "characters in an utterance"
                )
            tokens += tokens[scope:] * times
            scope = len(tokens)
        elif (mark := _SCOPED_LANGUAGE.fullmatch(token)) and marked != (scope, len(tokens)):
            tokens[scope:] = [word + mark[1] for word in tokens[scope:]]
            marked = scope, len(tokens)
        elif not token.startswith("["):
            scope = len(tokens)
            if not _UNSPOKEN.match(token):
                tokens.append(token)
    return tokens


def _language(token: str, usual: str | None, languages: tuple[str, ...]) -> str | None:
    if not (mark := _LANGUAGE_MARK.search(token)):
        return usual
    if not mark[1]:  # a bare @s is the other language
        return next((code for code in languages if code != usual), "und")
    return "mul" if "+" in mark[1] else "und" if "&" in mark[1] else language_code(mark[1])
