"""How large and how deep an input may be. docs/limits.md lists these for users."""

from csbench.errors import InputError

MB = 1_000_000

LARGEST_ROWS = 2000 * MB
"""A manifest, or transcripts as JSON or a table."""
LARGEST_TEXT = 500 * MB
"""Any other file of a dataset."""
LARGEST_SETTINGS = 10 * MB
"""The config, .env, or a list of terms."""
LONGEST_TRANSCRIPT = 5_000_000
"""In characters. Ten hours of speech have about 600,000."""
LONGEST_LINE = 4 * LONGEST_TRANSCRIPT
"""In any format but JSON, which often has just one."""
LONGEST_ID = 4096
LONGEST_REPETITION = 10_000
"""The characters that CHAT codes such as `[x 3]` may add to an utterance."""
LONGEST_NUMBER = 100
"""In digits, in the config."""
DEEPEST = 100
"""Levels of JSON, TOML, folders or CHAT's groups."""
MOST_PROBLEMS = 10_000
MOST_DRAWS = 100_000
PIPE_SECONDS = 2
"""How long a named pipe may be without a writer."""


def check_length(characters: int, where: object) -> None:
    if characters > LONGEST_TRANSCRIPT:
        raise InputError(
            f"{where}: a transcript can have up to {LONGEST_TRANSCRIPT:,} characters, and this "
            "is longer. Give each clip its own"
        )


def check_size(size: int, largest: int, where: object) -> None:
    if size > largest:
        raise InputError(f"{where}: it is over {largest // MB:,} MB, the limit for such a file")


def too_deep(where: object) -> InputError:
    return InputError(f"{where}: it is nested too deeply; the limit is {DEEPEST} levels")
