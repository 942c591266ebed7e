"""Splits a metric's change into the mix of groups, the classes' shares within them, and the model's own part.

With M the value now and M₀ the earlier one, M₁ gives each group its earlier weight, and M₂ each group and class:

    mix = M − M₁        base_rate = M₁ − M₂        within = M₂ − M₀
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from statistics import fmean

from evalreport import progress
from evalreport.compute.evaluate import Labelled
from evalreport.compute.overlap import following_the_score
from evalreport.compute.reweighting import Reweighted, reweighted
from evalreport.compute.strata import Strata
from evalreport.config import Config
from evalreport.metrics.formulas import OfCounts, OfSweep, Rescaled
from evalreport.results.basis import Basis
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import ChangeRow, GroupRow, WarningRow
from evalreport.results.tables import Part

_UNDEFINED = Reweighted(None, None, None, {})


def split_changes(
    labelled: Labelled, now: Reading, basis: Basis, recommended: Measure, config: Config
) -> dict[str, Part]:
    """Of ROC AUC and the recommended metric, for every segment column that can show a mix."""
    wanted = dict.fromkeys([recommended, now.measure("roc_auc")])
    measures = [measure for measure in wanted if _is_comparable(now, basis, measure)]
    if not measures:
        return {}
    progress.step(f"Comparing with {basis.name}")
    splitting = _Splitting(labelled, now, basis, measures, config)
    following = following_the_score(labelled.rows, labelled.decisions, now.whole.rows)
    changes, warnings, grades = list[ChangeRow](), [], {part.column for part in config.band_columns}
    for segmentation, (column, groups) in enumerate(now.columns.items(), 1):
        if now.settings.is_periods(groups[0].columns_crossed) or basis.column_obstacle(now, column):
            continue
        if segmentation in following and not grades.isdisjoint(groups[0].columns_crossed):  # no news to the user
            continue
        if segmentation in following:
            message = (
                f"The scores in the groups of {column} hardly overlap, as if it were cut from them. It could excuse "
                "any decay, so it is not used to explain a change."
            )
            warnings.append(WarningRow(code="column_follows_score", dataset=now.dataset, message=message))
        else:
            changes += splitting.by(segmentation, groups, basis.groups_like(groups[0]))
    return {"changes": changes or list(splitting.by(0, [now.whole], [basis.reading.whole])), "warnings": warnings}


def _is_comparable(now: Reading, basis: Basis, measure: Measure) -> bool:
    if basis.obstacle(now, measure.name):
        return False
    return any(None not in (now.value(model, measure), basis.reading.value(model, measure)) for model in now.models)


def _less(value: float | None, other: float | None) -> float | None:
    return None if value is None or other is None else value - other


@dataclass(frozen=True)
class _Splitting:
    labelled: Labelled
    now: Reading
    basis: Basis
    measures: Sequence[Measure]
    config: Config

    def by(
        self, segmentation: int, groups: Sequence[GroupRow], earlier_groups: Sequence[GroupRow]
    ) -> Iterator[ChangeRow]:
        now, then, layout = self.now, self.basis.reading, self.labelled.rows.layout
        ours, theirs = ([group for group in own if group.rows] for own in (groups, earlier_groups))
        matches = self.basis.segments(now)
        strata = Strata.of(now, ours, then, theirs, matches)
        if not strata.overlap:
            return
        ways = [strata.by_group(layout, segmentation), strata.by_group_and_class(layout, segmentation)]
        same_mix, same_classes = reweighted(self.labelled, segmentation, ways, self.measures, self.config)
        shares_moved, gone_share = strata.shares_moved, strata.gone_share
        known, present = {group.segment for group in theirs}, set(strata.segments)
        for (position, model), measure in product(enumerate(now.models), self.measures):
            m, m0 = now.value(model, measure), then.value(model, measure)
            if m is None or m0 is None:
                continue
            m1, has_base_rate = same_mix.get((position, measure), _UNDEFINED), self._has_base_rate(measure)
            m2 = same_classes.get((position, measure), _UNDEFINED) if has_base_rate else m1
            m2 = self._over_earlier_classes(m2, model, measure)
            yield ChangeRow(
                dataset=now.dataset,
                model=model,
                column=ours[0].column,
                average=measure.average,
                metric=measure.name,
                reference=self.basis.name,
                reference_value=m0,
                total=m - m0,
                mix=_less(m, m1.value),
                base_rate=_less(m1.value, m2.value) if has_base_rate else None,
                within=_less(m2.value, m0),
                # Where each label has weights of its own, a row has no single one to take a variance with.
                standard_error=(m1 if now.task.kind == "multilabel" else m2).standard_error,
                error_bound=m2.error_bound,
                shares_moved=shares_moved,
                new_groups=[group.name for group in ours if matches.get(group.segment) not in known],
                gone_groups=[group.name for group in theirs if group.segment not in present],
                gone_share=gone_share,
            )

    def _over_earlier_classes(self, m2: Reweighted, model: str, measure: Measure) -> Reweighted:
        """A new class has no weight left, but a macro average would count it as 0 wherever it is predicted."""
        if measure.average != "macro" or m2.value is None or not self._has_new_class:
            return m2
        earlier = partial(self.basis.reading.value, model)
        known = [
            value
            for name, value in m2.by_class.items()
            if value is not None and earlier(Measure(measure.name, None, name)) is not None
        ]
        return m2._replace(value=fmean(known)) if known else m2

    @cached_property
    def _has_new_class(self) -> bool:
        return bool(self.basis.new_classes(self.now))

    def _has_base_rate(self, measure: Measure) -> bool:
        """A multilabel row has many classes. Only a metric that takes them one by one can be reweighted by them."""
        by_label = measure.average is not None and isinstance(measure.metric.formula, OfCounts | OfSweep | Rescaled)
        return self.now.task.kind != "multilabel" or by_label
