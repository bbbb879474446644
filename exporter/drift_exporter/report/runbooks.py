"""The runbooks' Markdown becomes HTML with a place to link to for each alert, and tables for a phone."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from markupsafe import Markup

if TYPE_CHECKING:
    from markdown_it.token import Token


def converted(markdown: str) -> Markup:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default")
    tokens = parser.parse(markdown)
    _label_cells(tokens)
    text = parser.renderer.render(tokens, parser.options, {})
    return Markup(re.sub(r"<h2>(\w+)</h2>", lambda name: f'<h2 id="{name[1].lower()}">{name[1]}</h2>', text))


def _label_cells(tokens: Sequence["Token"]) -> None:
    """Give each cell its column's heading, which a phone shows beside it."""
    headings: list[str] = []
    column = 0
    for token, following in pairwise(tokens):
        if token.type == "table_open":
            token.attrSet("class", "stacks")
            headings = []
        elif token.type == "tr_open":
            column = 0
        elif token.type == "th_open":
            headings.append(following.content)
        elif token.type == "td_open":
            token.attrSet("data-label", headings[column])
            column += 1
