"""Shortens users' very long names wherever the report shows them. The data files keep them whole."""

import json
from collections import Counter

import polars as pl

from evalreport.results import Results

LONGEST = 40
_HEAD, _TAIL = 20, 12


class Shortener:
    def __init__(self, results: Results) -> None:
        run = results.run
        names = [*(model.name for model in run.task.models), *run.task.classes, *(own.name for own in run.datasets)]
        for table in (results.groups, results.weak_spots, results.missing_predictions):
            for segment in table.filter(pl.col("segment").str.len_chars() > LONGEST)["segment"]:
                names += [part for pair in json.loads(segment).items() for part in pair if part]
        for column in (results.bands["band"], results.stability_bins["bin"]):
            names += column.filter(column.str.len_chars() > LONGEST).to_list()
        self._short: dict[str, str] = {}
        taken: Counter[str] = Counter()
        for name in dict.fromkeys(name for name in names if len(name) > LONGEST):
            short = f"{name[:_HEAD].rstrip()}…{name[-_TAIL:].lstrip()}"
            taken[short] += 1
            self._short[name] = short if taken[short] == 1 else f"{short} ({taken[short]})"
        self._longest_first = sorted(self._short, key=len, reverse=True)  # one name may hold another

    def __call__(self, text: str) -> str:
        if len(text) <= LONGEST:
            return text
        for name in self._longest_first:
            text = text.replace(name, self._short[name])
        return text
