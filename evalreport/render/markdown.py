"""A user's Markdown as a section's title and HTML. Raw HTML stays text, and no image is fetched."""

from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_TOP_HEADING = 3  # under the section's own, so that the running head and the bookmarks keep their levels


def title_and_body(text: str) -> tuple[str, Markup]:
    """The title is a single `#` heading at the top, and else empty."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    markdown.add_render_rule("image", _as_its_description)
    tokens, title = markdown.parse(text), ""
    if [token.tag for token in tokens if token.type == "heading_open"].count("h1") == 1 and tokens[0].tag == "h1":
        title, tokens = _plain(tokens[1].children or ()), tokens[3:]
    headings = [token for token in tokens if token.type in ("heading_open", "heading_close")]
    top = min((int(token.tag[1]) for token in headings), default=0)
    for token in headings:
        token.tag = f"h{min(int(token.tag[1]) - top + _TOP_HEADING, 6)}"
    return title, Markup(markdown.renderer.render(tokens, markdown.options, {}))


def _plain(tokens: Sequence[Token]) -> str:
    return "".join(token.content for token in tokens)


def _as_its_description(_: object, tokens: Sequence[Token], position: int, *__: object) -> str:
    return str(escape(f"[Image not shown: {tokens[position].content}]"))
