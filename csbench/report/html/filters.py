"""The template's filters. Each gives markup in which the user's text is still only text."""

import re

import msgspec
from markupsafe import Markup, escape


def with_commands(text: str) -> Markup:
    """A command is set as code, on one line."""
    return _marked(text, r"csbench \w+ --[\w-]+( N)?", r"<code>\g<0></code>")


def breakable(text: str) -> Markup:
    """A chain of conditions may break between its steps, on a narrow page."""
    return _marked(text, r"\+(?=[a-z])", "+<wbr>")


def json(value: object) -> Markup:
    """With no `<`, nothing in it can end its script element."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def _marked(text: str, pattern: str, markup: str) -> Markup:
    return Markup(re.sub(pattern, markup, str(escape(text))))


FILTERS = {each.__name__: each for each in (with_commands, breakable, json)}
