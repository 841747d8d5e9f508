"""Finding the numbers among tokens."""

from csbench.text.normalizer import Languages


def number_spans(tokens: list[str], languages: Languages) -> list[tuple[int, int]]:
    """The half-open spans of tokens that each make up one number."""
    return [(at, at + 1) for at, token in enumerate(tokens) if any(map(str.isdecimal, token))]
