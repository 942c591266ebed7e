"""Finds room for a line's name beside the line."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalreport.render.styles import Style

LONGEST_NAME = 16
_LETTER, _HALF_HEIGHT = 5.2, 5  # in the chart's units
_CLEARANCE, _FROM_OTHERS = 1.5, 9  # from its own line, and from any other, so that it cannot be taken for theirs
_Path = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Label:
    x: float  # of its middle
    y: float
    style: Style


def _evenly(path: _Path, step: float) -> np.ndarray:
    x, y = np.array(path).T
    walked = np.concatenate([[0], np.cumsum(np.hypot(np.diff(x), np.diff(y)))])
    stops = np.arange(0, walked[-1] + step, step)
    return np.column_stack([np.interp(stops, walked, x), np.interp(stops, walked, y)])


def _distances(middles: np.ndarray, half: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From each box to the nearest of the points."""
    across, up = (np.maximum(np.abs(middles[:, axis, None] - points[:, axis]) - half[axis], 0) for axis in (0, 1))
    return np.asarray(np.sqrt((across * across + up * up).min(axis=1, initial=np.inf)))


def place_labels(lines: Sequence[tuple[_Path, Style | None]], area: tuple[int, int, int, int]) -> list[Label]:
    """For the lines with a style, where they fit. SVG text in the PDF has no fallback fonts, so only ASCII does."""
    if not any(style for _, style in lines):
        return []
    traces, labels = [_evenly(path, 3) for path, _ in lines], []
    for position, (_, style) in enumerate(lines):
        if style is None or not style.name.isascii() or len(style.name) > LONGEST_NAME:
            continue
        half, own = np.array([_LETTER * len(style.name) / 2, _HALF_HEIGHT]), traces[position]
        sides = np.array([(0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)]) * (half + 2 * _CLEARANCE)
        middles = (own[::4, None] + sides).reshape(-1, 2)
        others = np.concatenate([np.empty((0, 2)), *traces[:position], *traces[position + 1 :]])
        room = np.minimum(_distances(middles, half, others), 3 * _FROM_OTHERS)
        inside = ((middles - half >= area[:2]) & (middles + half <= area[2:])).all(axis=1)
        fits = inside & (room >= _FROM_OTHERS) & (_distances(middles, half, own) >= _CLEARANCE)
        if fits.any():
            x, y = middles[np.where(fits, room, 0).argmax()]
            labels.append(Label(round(float(x), 1), round(float(y), 1), style))
            traces.append(_evenly([(x - half[0], y), (x + half[0], y)], 3))
    return labels
