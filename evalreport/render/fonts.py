"""The report's typeface, cut down to the letters in use and embedded, so that a page looks the same everywhere."""

import base64
import io
import logging
import string
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

_FACES = {400: "Regular", 600: "Semibold"}


@lru_cache(maxsize=32)
def _embedded(face: str, letters: frozenset[str]) -> str:
    from fontTools import subset, ttLib

    logging.getLogger("fontTools").setLevel(logging.ERROR)
    # Found without importing it, as its package calls pkg_resources.
    spec = find_spec("font_source_sans_pro")
    assert spec and spec.origin
    whole = (Path(spec.origin).parent / "files" / f"SourceSansPro-{face}.ttf").read_bytes()
    font = ttLib.TTFont(io.BytesIO(whole), lazy=True, recalcTimestamp=False)  # most of its kerning is never read
    subsetter = subset.Subsetter(subset.Options(layout_features=["kern", "mark", "ccmp"], hinting=False))
    subsetter.populate(text="".join(letters))
    subsetter.subset(font)
    font.flavor = "woff"
    font.save(file := io.BytesIO())
    return base64.b64encode(file.getvalue()).decode()


def embedded_faces(text: str) -> dict[int, str]:
    """Base64 WOFF by weight."""
    letters = frozenset(text + string.printable + "−–·…≥×↑↓β²√Σ")
    return {weight: _embedded(face, letters) for weight, face in _FACES.items()}
