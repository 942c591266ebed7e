"""The recommended metric as page one shows it. A cost is a total there, which a reader can picture."""

import math
from dataclasses import dataclass

from evalreport.metrics.costs import COST
from evalreport.render import charts
from evalreport.render.view import View, sentence_case
from evalreport.wording import currency_affixes


@dataclass(frozen=True)
class Scale:
    view: View

    @property
    def is_total_cost(self) -> bool:
        return self.view.task.kind == "binary" and self.view.quality.name == COST.name

    @property
    def title(self) -> str:
        return "cost of mistakes" if self.is_total_cost else self.view.quality.title

    def shown(self, value: float | None) -> float | None:
        return round(value * self.view.whole.weight, 6) if value is not None and self.is_total_cost else value

    def format(self, value: float | None) -> str:
        return self.view.money(self.shown(value)) if self.is_total_cost else self.view.quality.format(value)

    @property
    def ranges_overlap(self) -> bool:
        """Those of the two models that the action compares."""
        view, pair = self.view, (self.view.advice.in_question, self.view.advice.compared_with)
        ours, theirs = (view.overall(str(model), view.quality).interval for model in pair)
        return ours is not None and theirs is not None and max(ours[0], theirs[0]) < min(ours[1], theirs[1])

    def tick(self, shown: float) -> str:
        metric = self.view.quality.metric
        symbol = currency_affixes(metric.currency)[0] if metric.currency else ""
        return (
            charts.as_percent(shown)
            if metric.style == "percent"
            else (symbol if len(symbol) == 1 else "") + charts.short(shown)
        )

    def size(self, difference: float) -> str:
        size = abs(difference)
        return self.format(size) if self.is_total_cost else self.view.quality.format_difference(size)

    @property
    def sentence(self) -> str:
        view = self.view
        if not view.has_labels:
            return "What can be measured without labels. PSI is the shift since the reference: up to 0.1 is stable."
        metric, unskilled = view.quality.metric, view.no_skill(view.quality)
        sentence = f"Prediction quality is {self.title}"
        if self.is_total_cost:
            sentence = f"Prediction quality is the total {self.title} on these {view.rows_name}"
        if metric.lay_reading:
            sentence += f": {metric.lay_reading}"
        if metric.direction:
            sentence += f". {sentence_case(metric.direction)} is better"
        ends = (
            []
            if unskilled in (None, metric.ideal)
            else [f"with no skill it is {self.format(unskilled) if unskilled else 0}"]
        )
        if metric.ideal is not None and math.isfinite(metric.ideal) and not self.is_total_cost:
            as_text = charts.as_percent if metric.style == "percent" and metric.ideal else charts.short
            ends.append(f"a perfect model scores {as_text(metric.ideal)}")
        return f"{sentence}. {sentence_case('; '.join(ends))}." if ends else f"{sentence}."
