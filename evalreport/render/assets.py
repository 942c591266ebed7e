"""The logo, the notes and template overrides. They are saved with the results, so rendering needs no other file."""

import base64

from evalreport.config import Config
from evalreport.config.appearance import SECTIONS
from evalreport.encoding import Undecodable, text_of
from evalreport.errors import InputError, one_of
from evalreport.wording import printable

LOGO, NOTES = "logo", "notes"
MOST_LOGO_BYTES, MOST_NOTES_BYTES = 2_000_000, 200_000
_IMAGE_TYPES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"<svg": "svg+xml"}


def collect_assets(config: Config) -> dict[str, str]:
    try:
        return _logo(config) | _notes(config) | _templates(config)
    except OSError as error:
        raise InputError(f"report: cannot read {error.filename}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError("report.templates: a template is not UTF-8. Save it as that.") from None


def _logo(config: Config) -> dict[str, str]:
    if not config.report.logo:
        return {}
    with config.locate(config.report.logo).open("rb") as file:
        image = file.read(MOST_LOGO_BYTES + 1)
    kind = next((kind for mark, kind in _IMAGE_TYPES.items() if mark in image[:2000]), None)
    if kind is None or len(image) > MOST_LOGO_BYTES:
        raise InputError(f"report.logo: {config.report.logo} must be a PNG, JPEG or SVG image of at most 2 MB.")
    return {LOGO: f"data:image/{kind};base64,{base64.b64encode(image).decode()}"}


def _notes(config: Config) -> dict[str, str]:
    if not config.report.notes:
        return {}
    with config.locate(config.report.notes).open("rb") as file:
        raw = file.read(MOST_NOTES_BYTES + 1)
    if len(raw) > MOST_NOTES_BYTES or raw.startswith((b"PK\x03", b"%PDF")):
        raise InputError(f"report.notes: {config.report.notes} must be Markdown text of at most 200 kB.")
    try:
        text = text_of(raw)
    except Undecodable as error:
        raise InputError(f"report.notes: {config.report.notes}, {error}. Save it with the encoding UTF-8.") from None
    if not text.strip():
        raise InputError(f"report.notes: {config.report.notes} is empty. Write the notes, or remove the key.")
    return {NOTES: config.mask("\n".join(map(printable, text.expandtabs(4).splitlines())))}


def _templates(config: Config) -> dict[str, str]:
    if not config.report.templates:
        return {}
    known, found = [f"{section}.html.j2" for section in SECTIONS], {}
    for path in sorted(config.locate(config.report.templates).iterdir()):
        if path.suffix == ".j2":
            if path.name not in known:
                raise InputError(
                    f"report.templates: {path.name} is not the template of a section.{one_of(path.name, known)}"
                )
            found[f"sections/{path.name}"] = path.read_text(encoding="utf-8-sig")
    return found
