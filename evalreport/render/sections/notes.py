"""A section in the author's own words."""

from evalreport.render.assets import NOTES
from evalreport.render.view import View


def build(view: View) -> dict[str, object] | None:
    text = view.results.run.assets.get(NOTES)
    if not text:
        return None
    from evalreport.render.markdown import title_and_body  # only a report with notes loads the parser

    title, body = title_and_body(text)
    return {"title": title or "Notes", "body": body}
