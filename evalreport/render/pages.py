"""Fills the templates. One set of them serves the HTML and the PDF."""

import base64
import hashlib
import re
from functools import lru_cache
from importlib import import_module
from itertools import chain

from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader, StrictUndefined, TemplateError, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from evalreport.bundled import bundled
from evalreport.errors import InputError
from evalreport.render.assets import LOGO
from evalreport.render.evidence import with_anchors, with_links
from evalreport.render.fonts import embedded_faces
from evalreport.render.names import Shortener
from evalreport.render.sections import summary
from evalreport.render.view import View
from evalreport.results import Results
from evalreport.wording import printable

_LONG_WORD = re.compile(r"\S{21}")
_NEED_NO_LABELS = ("summary", "notes", "monitoring", "ratios", "datasets", "gates", "signatures", "appendix")
# They become one script, so each may call those before it.
_SCRIPTS = ("tables.js", "tip.js", "pointer.js", "address.js", "numbers.js", "explorer_charts.js", "explorer.js")


def _markdown(value: object) -> str:
    # An address or @name that GitHub would link is broken up as well.
    text = re.sub(r"([\\`*_\[\]<>|&~#!$])", r"\\\1", printable(str(value)))
    return re.sub(r"(?<=@)(?=\w)|(?<=:)(?=//)|(?<=www)(?=\.)", "\u200b", text)


@pass_context
def _shown(context: Context, value: object) -> object:
    # A macro that was imported without the context has no shortener.
    return printable(context.get("shorten", str)(value)) if type(value) is str else value


@pass_context
def _breakable(context: Context, text: str) -> Markup:
    """A long name may wrap after its underscores, and not just in mid-word."""
    text = context.get("shorten", str)(text)
    parts = re.split(r"(?<=_)", text) if _LONG_WORD.search(text) else [text]
    return Markup("<wbr>").join(map(printable, parts))


@lru_cache(maxsize=4)  # an environment keeps the templates that it has compiled
def _environment(overrides: frozenset[tuple[str, str]], markdown: bool) -> SandboxedEnvironment:
    # Sandboxed, because a report.json from someone else may carry templates.
    environment = SandboxedEnvironment(
        loader=ChoiceLoader([DictLoader(dict(overrides)), FileSystemLoader(bundled("templates"))]),
        autoescape=not markdown,
        finalize=_markdown if markdown else _shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["long"] = _LONG_WORD.search
    environment.filters["breakable"] = _breakable
    return environment


def _fill_section(environment: SandboxedEnvironment, name: str, context: dict[str, object], results: Results) -> str:
    """A fault in a user's own template is theirs to mend."""
    template = f"sections/{name}.html.j2"
    try:
        return environment.get_template(template).render(context)
    except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
        if template not in results.run.assets:
            raise
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        raise InputError(f"report.templates: {name}.html.j2{line}: {error}. Mend the template.") from None


def render_page(results: Results, medium: str, squeeze: int = 0, only: str | None = None) -> str:
    """`medium` is html, pdf or md. `only` names a single section to show."""
    view = View(results, results.run.primary_dataset, medium, squeeze)
    overrides = frozenset((name, text) for name, text in results.run.assets.items() if name.startswith("sections/"))
    environment = _environment(overrides, medium == "md")
    context: dict[str, object] = {
        "run": results.run,
        "medium": medium,
        "eyebrow": summary.eyebrow(view),
        "details": view.appearance.details,
        "squeeze": squeeze,
        "shorten": Shortener(results),
    }
    if medium == "md":
        return environment.get_template("summary.md.j2").render(context, section=summary.build(view))
    titles, bodies = {}, {}
    names = [only] if only else dict.fromkeys(view.appearance.sections)
    for name in (name for name in names if view.has_labels or name in _NEED_NO_LABELS):
        if section := import_module(f"evalreport.render.sections.{name}").build(view):
            body = _fill_section(environment, name, context | {"section": section}, results)
            titles[name], bodies[name] = section.get("title", "Summary"), with_anchors(name, body, medium == "html")
    # A section that is laid out alone keeps its links, which take up room.
    linked = with_links(bodies, fallback=only)
    sections = [{"name": name, "title": title, "body": Markup(linked[name])} for name, title in titles.items()]
    script = "\n".join((bundled("templates") / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    texts = [results.run.title, view.dataset, view.rows_name, *chain(*view.appearance.details.items())]
    texts += [section[part] for section in sections for part in ("title", "body")]
    return environment.get_template("report.html.j2").render(
        context,
        sections=sections,
        appearance=view.appearance,
        logo=results.run.assets.get(LOGO),
        fonts=embedded_faces("".join(map(str, texts))),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
