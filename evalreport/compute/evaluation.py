"""Everything that is computed for one dataset, in the order that each step needs the last."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalreport import progress
from evalreport.compute import averages, tallies, thinning, thresholds
from evalreport.compute.across_thresholds import measure_curves
from evalreport.compute.at_threshold import Slopes, measure_counts, measure_sums
from evalreport.compute.binned import BinnedSweeps
from evalreport.compute.counting import Counting
from evalreport.compute.layout import Key, Layout, Pair, PairKey
from evalreport.compute.operating_points import Choices, threshold_notices, threshold_records, uses_threshold
from evalreport.compute.outcomes import Outcomes
from evalreport.compute.pairing import Pairing, paired_variances
from evalreport.compute.records import Records
from evalreport.compute.slopes import by_cell
from evalreport.compute.sums import add_up
from evalreport.compute.sweeps import POOLED, ExactSweeps, Sweeps
from evalreport.compute.weak_spots import find_weak_spots
from evalreport.config import Config
from evalreport.errors import Notice
from evalreport.metrics import CATALOGUE, PER_CLASS, WHOLE_TASK, curves
from evalreport.metrics.record import OfSweep, Rescaled, RowMean
from evalreport.metrics.sweep import Floats, Sweep
from evalreport.predictions import Dataset, Mapper, Task
from evalreport.results import TABLES, conform

_OF_SWEEPS = [metric for metric in PER_CLASS.values() if isinstance(metric.formula, OfSweep)]


@dataclass
class _Drawn:
    """What is kept of a sweep besides its metrics. All but `points` are of the whole dataset."""

    points: dict[str, np.ndarray]
    choices: list[thresholds.Choice] | None = None
    gains: pl.DataFrame | None = None
    distribution_edges: Floats | None = None
    ties: pl.DataFrame | None = None


class Evaluation:
    """`tables` and `notices` hold the results. `tuned` are the thresholds chosen on another dataset."""

    @np.errstate(all="ignore")
    def __init__(
        self, config: Config, task: Task, dataset: Dataset, mapper: Mapper, tuned: Choices | None = None
    ) -> None:
        self._config, self._task, self._dataset, self._mapper, self._tuned = config, task, dataset, mapper, tuned
        self._layout = layout = Layout(task, (1, *(len(own.groups) for own in dataset.segmentations)))
        self._names = [model.name for model in task.models]
        self._scored = [position for position, model in enumerate(task.models) if model.has_scores]
        baseline = self._names.index(config.baseline) if config.baseline else None
        pairs = [(model, baseline) for model in range(len(task.models)) if baseline is not None and model != baseline]

        self._sweeps = self._open_sweeps()
        self._partitions = self._sweeps.slices() if isinstance(self._sweeps, ExactSweeps) else dataset.partitions
        swept = measure_curves(
            layout, self._sweeps, self._scored, _OF_SWEEPS, pairs, self._draw, self._judges_by_curves()
        )
        self._drawn: dict[tuple[int, int, int], _Drawn] = swept.visits
        self.choices: Choices = tuned or {key[:2]: drawn.choices for key, drawn in self._drawn.items() if drawn.choices}
        in_use = {key: own[0].threshold for key, own in self.choices.items() if uses_threshold(task, key[0])}
        self._outcomes = Outcomes(layout, in_use, config.top_k)

        progress.step("Counting outcomes")
        self._tally_edges = self._edges_to_tally()
        counting = Counting(self._outcomes, config.calibration_bins, self._tally_edges)
        self._sums = add_up(mapper(counting, self._partitions, "Counting outcomes"))
        self._sizes: Floats = self._sums[0, "cells"][:, 0].sum(axis=1)
        self._measured = swept.measured | measure_sums(layout, self._sums, self._sizes)
        self._slopes = {model: self._measure_decisions(model) for model in range(len(task.models))}
        paired = swept.paired | self._pair_rows(layout, pairs, pooled=task.kind != "binary")
        class_weights = self._sums[0, "cells"][:, :, 2:, 0].sum(axis=-1)
        averages.add_averages(self._measured, swept.macro_variances, class_weights, task.kind)
        averages.add_rescaled(self._measured, paired)

        self._records = Records(layout, dataset.segmentations, self._sums[0, "cells"], config)
        self.notices: list[Notice] = list(dataset.notices)
        parts: dict[str, list[Any]] = self._whole_dataset_tables(class_weights[0]) | {
            "groups": [self._records.groups],
            "metrics": [self._records.metrics(self._measured)],
            "comparisons": [self._records.comparisons(self._measured, paired, pairs)],
            "sweeps": [self._sweep_table()],
            "missing_predictions": [dataset.missing_predictions],
        }
        if dataset.discover and isinstance(self._sweeps, ExactSweeps):
            progress.step("Searching for weak spots")
            parts["weak_spots"] = [find_weak_spots(self._sweeps, self._outcomes, dataset.discover, config)]
        self.tables = {name: conform(name, *(self._stored(name, part) for part in own)) for name, own in parts.items()}

    @np.errstate(all="ignore")
    def compare(self, model: str, other: str, metric: str, average: str | None) -> dict[str, Any] | None:
        """One paired test on the whole dataset, as a record of `comparisons`; None if the metric has none."""
        pair, whole = (self._names.index(model), self._names.index(other)), self._layout.whole
        formula = (WHOLE_TASK[self._task.kind].get(metric) or CATALOGUE[metric]).formula
        if isinstance(formula, OfSweep | Rescaled):
            source = PER_CLASS[formula.source if isinstance(formula, Rescaled) else metric]
            paired = measure_curves(whole, self._sweeps, pair, [source], [pair]).paired
            averages.add_rescaled({}, paired)
        else:
            paired = self._pair_rows(
                whole, [pair], decisions=not isinstance(formula, RowMean), means=isinstance(formula, RowMean)
            )
        table = conform(
            "comparisons", self._stored("comparisons", self._records.comparisons(self._measured, paired, [pair]))
        )
        found = table.filter(pl.col("class").is_null(), pl.col("average").eq_missing(average), metric=metric)
        return found.row(0, named=True) if found.height else None

    def _stored(self, name: str, part: Any) -> Any:
        """With the dataset's name, and without helper columns."""
        if isinstance(part, list):
            return [
                {key: row[key] for key in row if key in TABLES[name]} | {"dataset": self._dataset.name} for row in part
            ]
        kept = [column for column in part.columns if column in TABLES[name]]
        return part.select(*kept, dataset=pl.lit(self._dataset.name)) if kept else part

    def _judges_by_curves(self) -> bool:
        """Whether an average of curve metrics may rank the models or be gated, and so needs intervals in groups."""
        named = [self._config.primary_metric, *(gate.metric for gate in self._config.gates)]
        return self._task.kind == "multilabel" or any(name and CATALOGUE[name].needs == "scores" for name in named)

    def _open_sweeps(self) -> Sweeps:
        if not self._dataset.streaming:
            return ExactSweeps(self._layout, self._dataset.partitions[0]())
        targets = [*range(self._layout.targets), *([] if self._task.kind == "binary" else [POOLED])]
        columns = [(model, target) for model in self._scored for target in targets]
        return BinnedSweeps(self._layout, columns, self._dataset.partitions, self._mapper)

    def _draw(self, model: int, target: int, split: int, sweep: Sweep) -> _Drawn:
        points = thinning.points_per_group(split, self._layout.groups, self._layout.targets)
        drawn, binary = _Drawn(thinning.thinned(sweep, points)), self._task.kind == "binary"
        if split == 0 and self._tuned is None and (binary or uses_threshold(self._task, model)):
            own = self._config.threshold_of(self._names[model], self._task.targets[target])
            rules = [own, *(thresholds.other_rules(self._config, own) if binary else [])]
            drawn.choices = thresholds.choose(sweep, rules, self._config, self._dataset.name)
        if split == 0 and binary:
            drawn.gains = thinning.gains(sweep)
            drawn.ties = pl.DataFrame({"share": curves.largest_tie(sweep), "top_share": curves.top_tie(sweep)})
            drawn.distribution_edges = tallies.distribution_edges(
                sweep, self._task.models[model].score_type == "probability"
            )
        return drawn

    def _tallies_logits(self, model: int) -> bool:
        return self._task.models[model].score_type == "logit" and self._task.kind != "multiclass"

    def _edges_to_tally(self) -> dict[int, Floats]:
        found = {}
        for position, model in enumerate(self._task.models):
            edges: list[Any] = []
            if model.has_probabilities or model.has_confidence:
                edges.append(tallies.probability_edges(self._tallies_logits(position)))
            if model.has_scores and self._task.kind == "binary":
                edges.append(self._drawn[position, 0, 0].distribution_edges)
                edges.append([choice.threshold for choice in self.choices[position, 0] if choice.threshold is not None])
            if edges:
                found[position] = np.unique(np.concatenate(edges))
        return found

    def _measure_decisions(self, model: int) -> Slopes:
        targets = range(self._layout.targets)
        in_use = np.array([self._outcomes.thresholds.get((model, target)) for target in targets], float)
        measured, slopes = measure_counts(self._layout, model, self._sums[model, "cells"], in_use, self._config)
        lacking = np.isnan(in_use) & uses_threshold(self._task, model)
        for key, found in measured.items() if lacking.any() else ():
            # Prevalence is the one metric of a contingency table that does not depend on the threshold.
            if key.scope == "class" and key.metric != "prevalence":
                found.value[:, lacking] = np.nan
                found.noted, found.note = lacking, "Undefined because no threshold meets the rule."
            elif key.scope != "class":
                found.noted, found.note = np.array(True), "A class for which no threshold meets the rule flags nothing."
        self._measured |= measured
        return slopes

    def _pair_rows(
        self, layout: Layout, pairs: Sequence[Pair], pooled: bool = False, **parts: bool
    ) -> dict[PairKey, Floats]:
        """The variances of the pairs' differences. With `pooled`, also fills in those of pooled metrics."""
        alone = [(model,) for model in self._slopes] if pooled else []
        if not (alone or pairs):
            return {}
        outcomes = Outcomes(layout, self._outcomes.thresholds, self._config.top_k)
        slopes = {model: own.pooled[: layout.groups] for model, own in self._slopes.items()}
        sums = add_up(
            self._mapper(Pairing(outcomes, [*alone, *pairs], slopes, **parts), self._partitions, "Pairing outcomes")
        )
        for (model,) in alone:
            for position, metric in enumerate(self._slopes[model].pooled_metrics):
                self._measured[Key(model, *metric)].variance = sums[(model,), "pooled"][:, [position]]
        sizes = self._sizes[: layout.groups]
        return {
            key: found for pair in pairs for key, found in paired_variances(sums, pair, self._slopes, sizes).items()
        }

    def _sweep_table(self) -> pl.DataFrame:
        parts: list[dict[str, Any]] = []
        for (model, target, split), drawn in self._drawn.items():
            parts.append(
                drawn.points
                | {
                    "group": drawn.points["group"] + self._layout.offsets[split],
                    "chosen": False,
                    "model": model,
                    "target": target,
                }
            )
        for (model, target), threshold in self._outcomes.thresholds.items():
            if threshold is not None:
                counts = by_cell(self._sums[model, "cells"][:, target, :, 0])
                parts.append(
                    counts
                    | {
                        "group": np.arange(self._layout.groups),
                        "threshold": threshold,
                        "chosen": True,
                        "model": model,
                        "target": target,
                    }
                )
        if not parts:
            return pl.DataFrame()
        table = pl.DataFrame(
            {
                name: np.concatenate([np.broadcast_to(part[name], part["tp"].shape) for part in parts])
                for name in parts[0]
            }
        )
        place = ["model", "group", "target", "threshold"]
        table = table.sort([*place, "chosen"], descending=[False, False, False, True, True]).unique(
            place, keep="first", maintain_order=True
        )
        return table.with_columns(
            pl.Series("model", self._names).gather(table["model"]),
            self._records.groups["segment"].gather(table["group"]),
            pl.Series("class", self._task.targets, pl.String).gather(table["target"]),
        )

    def _whole_dataset_tables(self, class_weights: Floats) -> dict[str, list[Any]]:
        task, name = self._task, self._dataset.name
        tables: dict[str, list[Any]] = {
            key: [] for key in ("calibration", "net_benefit", "gains", "distributions", "ties", "confusions")
        }
        tallied = {
            model: tallies.Tally(edges, self._sums[model, "tally"], self._tallies_logits(model))
            for model, edges in self._tally_edges.items()
        }
        for position, model in enumerate(task.models):
            own, drawn = {}, self._drawn.get((position, 0, 0))
            if model.has_probabilities or model.has_confidence:
                own["calibration"] = tallied[position].reliability(self._records.z)
            if model.has_probabilities and task.kind == "binary":
                own["net_benefit"] = tallied[position].net_benefit()
            if drawn and drawn.gains is not None and drawn.ties is not None and drawn.distribution_edges is not None:
                own["gains"], own["ties"] = drawn.gains, drawn.ties
                own["distributions"] = tallied[position].distribution(drawn.distribution_edges)
            if task.kind == "multiclass":
                cells = self._sums[position, "confusions"].sort("actual", "predicted")
                own["confusions"] = cells.with_columns(
                    pl.Series(side, task.classes).gather(cells[side]) for side in ("actual", "predicted")
                )
            for key, table in own.items():
                tables[key].append(table.with_columns(model=pl.lit(model.name)))
            if clipped := self._sums.get((position, "clipped")):
                message = (
                    f"In {clipped:,} rows of {name}, {model.name} gives what happened "
                    "a probability of 0. Log loss clips it at 2.22e-16."
                )
                self.notices.append(Notice("clipped_probabilities", message, name, model.name))
        counts = {model: self._sums[model, "cells"][0, :, :, 0] for model in range(len(task.models))}
        rules = threshold_records(task, self.choices, counts, tallied, self._config)
        self.notices += threshold_notices(rules, name, self._config)
        weight, rows = self._sizes[0, 0], self._records.class_rows[0]
        binary = task.kind == "binary"
        weights = counts[0].reshape(2, 2).sum(axis=1) if binary else class_weights
        return tables | {
            "thresholds": [rules],
            "no_skill": [averages.no_skill(task.kind, class_weights / weight, self._config)],
            "classes": [
                pl.DataFrame({"class": task.classes, "weight": weights, "rows": rows[0] if binary else rows[:, 1]})
            ],
        }
