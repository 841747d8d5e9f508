"""What every normaliser is, and `none`, which is no more than that."""

Languages = tuple[str, ...]


class Normalizer:
    """Turns text into the tokens that are counted. As it stands, it splits at white space."""

    name = "none"
    version = 1
    """Raised whenever some text would give other tokens, because it is part of the signature."""

    def signature(self, languages: Languages) -> str:
        """Names all that decides this normaliser's tokens, for a dataset in these languages."""
        return f"{self.name}/{self.version}"

    def tokens(self, text: str, languages: Languages) -> list[str]:
        """The tokens of one text, from that text alone."""
        return text.split()

    def pair(
        self, reference: str, hypothesis: str, languages: Languages
    ) -> tuple[list[str], list[str]]:
        """The tokens to align. The reference's number as many as `tokens` gives for it."""
        return self.tokens(reference, languages), self.tokens(hypothesis, languages)

    def join(self, tokens: list[str]) -> str:
        """Tokens as running text, whose characters CER counts."""
        return " ".join(tokens)
