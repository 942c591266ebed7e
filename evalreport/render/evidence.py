"""Where the report proves a claim. Each claim names anchors, the most exact first, and the first that exists wins."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from html import unescape

from evalreport.metrics.stability import PSI
from evalreport.results.reading import Reading
from evalreport.results.rows import FindingRow, GateRow
from evalreport.wording import WHOLE_DATASET

_STABILITY = ("monitoring-stability", "monitoring")
_OF_FINDINGS = {
    "model_decay": ("monitoring-why-it-moved", "monitoring"),
    "mix_shift": ("monitoring-why-it-moved", "monitoring"),
    "steady_decline": ("monitoring-across-runs", "datasets-across-runs"),
    "score_drift": _STABILITY,
    "segment_drift": _STABILITY,
    "reference_lacks": _STABILITY,
    "worse_than_baseline": ("segments",),
    "broken_segment": ("segments",),
    "small_groups": ("segments",),
    "weak_spot": ("segments-weak-spots",),
    "gap": ("segments-gaps-between-groups",),
    "ratio_far_above_one": ("ratios",),
    "understated_band": ("bands",),
    "bands_out_of_order": ("bands",),
    "miscalibration": ("calibration",),
    "overfitting": ("datasets",),
    "dataset_drop": ("datasets",),
    "inverted_scores": ("curves", "metrics"),
    "no_better_than_chance": ("curves", "metrics"),
    "skill_not_shown": ("metrics",),
    "suspiciously_perfect": ("curves", "metrics"),
    "threshold_unreachable": ("thresholds", "metrics"),
    "threshold_outside_scores": ("thresholds", "metrics"),
    "threshold_tuned_in_sample": ("thresholds", "metrics"),
    "flagging_nothing_is_cheaper": ("thresholds", "metrics"),
}
_OF_THE_DATA = ("appendix-inputs",)
_HEADING = re.compile(r"<h3>(.*?)</h3>", re.DOTALL)
_LINK = re.compile(r' ?<a class="evidence" data-to="([^"]*)">([^<]*)</a>')


@dataclass(frozen=True)
class Anchors:
    """Rows are known by number, as users' names may hold anything."""

    reading: Reading

    @cached_property
    def _groups(self) -> dict[str, int]:
        return {segment: place for place, segment in enumerate(self.reading.groups)}

    def of_group(self, segment: str) -> str:
        return f"group-{self._groups[segment]}"

    def of_class(self, name: str) -> str:
        return f"class-{self.reading.task.classes.index(name) + 1}"

    def segment_of(self, finding: FindingRow) -> str | None:
        groups = self.reading.columns.get(finding.column or "", ())
        return next((group.segment for group in groups if group.group == finding.group), None)

    def for_finding(self, finding: FindingRow) -> tuple[str, ...]:
        usual = _OF_FINDINGS.get(finding.code, _OF_THE_DATA)
        if finding.dataset != self.reading.dataset:
            return ("datasets",)
        segment = self.segment_of(finding) if finding.code == "broken_segment" else None
        return (self.of_group(segment), *usual) if segment else usual

    def for_check(self, check: GateRow) -> tuple[str, ...]:
        gates = [gate for gate in self.reading.settings.gates if gate.metric == check.metric]
        if check.dataset != self.reading.dataset:
            return ("datasets",)
        if check.metric == PSI.name:
            return _STABILITY
        if self.reading.is_of_a_ratio(check):
            return ("ratios",)
        if any(gate.max_gap == check.limit for gate in gates if gate.max_gap is not None):
            return "segments-gaps-between-groups", "segments"
        if check.segment != WHOLE_DATASET:
            return (self.of_group(check.segment), "segments") if check.segment in self._groups else _OF_THE_DATA
        if check.class_name in self.reading.task.classes:
            return self.of_class(str(check.class_name)), "classes"
        return f"metric-{check.metric}", "metrics"


def with_anchors(section: str, body: str, self_links: bool) -> str:
    """Gives each subsection one, from the words of its heading."""
    taken: dict[str, int] = {}

    def anchored(heading: re.Match[str]) -> str:
        words = unescape(re.sub(r'<span class="detail">.*|<[^>]*>', "", heading[1]))
        name = "-".join([section, *(re.findall(r"[a-z0-9]+", words.lower())[:6] or ["part"])])
        taken[name] = taken.get(name, 0) + 1
        anchor = name if taken[name] == 1 else f"{name}--{taken[name]}"
        link = f'<a class="self" href="#{anchor}" aria-label="Link to this part"></a>' if self_links else ""
        return f'<h3 id="{anchor}">{heading[1]}{link}</h3>'

    return _HEADING.sub(anchored, body)


def with_links(bodies: Mapping[str, str], fallback: str | None = None) -> dict[str, str]:
    """`bodies` are by section. A link whose evidence the report does not show is dropped, or leads to `fallback`."""
    present = {*bodies, *(name for body in bodies.values() for name in re.findall(r' id="([\w-]+)"', body))}

    def resolved(link: re.Match[str]) -> str:
        target = next((name for name in link[1].split() if name in present), fallback)
        return f' <a class="evidence" href="#{target}">{link[2]}</a>' if target else ""

    return {section: _LINK.sub(resolved, body) for section, body in bodies.items()}
