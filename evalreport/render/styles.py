"""How each model or series is drawn. Dash and marker differ too, so that a print in grey still tells them apart."""

from dataclasses import dataclass

# Most are from the colour-blind-safe sets of Okabe and Ito, and of Paul Tol. What is no model is drawn in grey.
_COLOURS = (
    "#d55e00",
    "#0072b2",
    "#009e73",
    "#aa4499",
    "#e69f00",
    "#332288",
    "#56b4e9",
    "#882255",
    "#999933",
    "#8c564b",
    "#cc6677",
    "#44aa99",
)
_DASHES = ("none", "6 2.5", "1.5 2", "7 2 1.5 2", "3 3")
_MARKERS = (  # no triangle, which means better or worse
    "M-3.3 0a3.3 3.3 0 1 0 6.6 0a3.3 3.3 0 1 0-6.6 0z",
    "M-2.9-2.9h5.8v5.8h-5.8z",
    "M0-4L4 0 0 4-4 0z",
    "M-1.2-3.7h2.4v2.5h2.5v2.4h-2.5v2.5h-2.4v-2.5h-2.5v-2.4h2.5z",
    "M-1.8-3.5L0-1.7 1.8-3.5 3.5-1.8 1.7 0 3.5 1.8 1.8 3.5 0 1.7-1.8 3.5-3.5 1.8-1.7 0-3.5-1.8z",
    "M-1.6-4h3.2v8h-3.2z",
)


@dataclass(frozen=True)
class Style:
    name: str
    colour: str
    dash: str = "none"
    marker: str | None = None
    solid: bool = False  # of a bar


def model_style(name: str, position: int) -> Style:
    return Style(
        name, _COLOURS[position % len(_COLOURS)], _DASHES[position % len(_DASHES)], _MARKERS[position % len(_MARKERS)]
    )


def guide(name: str, dash: str = "3 3") -> Style:
    return Style(name, "#8b96a3", dash)


def bar_style(name: str, colour: str = "#b6bfca") -> Style:
    return Style(name, colour, solid=True)


def series_style(name: str, position: int) -> Style:
    """For lines that are not models, in tones that no model has."""
    return Style(name, ("#1c2733", "#475569", "#7b8794")[position], _DASHES[position])


def dataset_style(name: str, position: int) -> Style:
    """For a dataset beside the primary one, which has the model's colour."""
    return Style(name, ("#94a3b8", "#475569", "#a8a29e")[position], "none", _MARKERS[-1 - position])


def yardstick_style(name: str) -> Style:
    """For a value beside a model's, such as its earlier one."""
    return Style(name, "#8b96a3", marker=_MARKERS[1])


def shade(share: float, is_mistake: bool = False) -> tuple[str, str]:
    """The background and text colours of a cell that is this far along its scale."""
    depth = share**0.8
    darkest = (180, 35, 24) if is_mistake else (52, 76, 110)
    channels = (round(pale + (dark - pale) * depth) for pale, dark in zip((244, 246, 249), darkest, strict=True))
    background = "".join(f"{channel:02x}" for channel in channels)
    return f"#{background}", "#ffffff" if depth > 0.62 else "#1c2733"


NO_SKILL = guide("no skill")
