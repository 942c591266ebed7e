"""The outcome of the gates in words, for every medium."""

from dataclasses import dataclass

import polars as pl

from evalreport.render.view import View
from evalreport.results import Results
from evalreport.results.reading import Reading
from evalreport.results.rows import FindingRow, GateRow
from evalreport.wording import listed, number_of, percent


@dataclass(frozen=True, kw_only=True)
class Check(GateRow):
    position: int  # in the table of checks

    @property
    def anchor(self) -> str:
        return f"check-{self.position + 1}"

    @property
    def outcome(self) -> str:
        if self.warns:
            return "undecided, warns" if self.status == "undecided" else "warning"
        return "undecided, blocks" if self.status == "undecided" and self.blocks else self.status


def numbered(results: Results) -> pl.DataFrame:
    """The table of `Check`."""
    return results.gates.with_row_index("position")


def gate_verdict(results: Results) -> str:
    checks, failed = results.gates.height, int(results.gates["blocks"].sum())
    undecided = results.gates.filter(status="undecided", blocks=False, warns=False).height
    warnings = int(results.gates["warns"].sum())
    if failed:
        return f"Gate failed: {failed:,} of {checks:,} checks" if checks > 1 else "Gate failed"
    doubts = [number_of(warnings, "warning")] if warnings else []
    if undecided:
        doubts.append(f"{undecided:,} of {checks:,} checks undecided")
    if doubts:
        return f"Gates passed, with {listed(doubts)}"
    return f"Gates passed: all {checks:,} checks" if checks > 1 and not not_compared(results) else "Gates passed"


def not_compared(results: Results) -> str | None:
    """Of the `previous` checks that passed for lack of an earlier value."""
    unchecked = results.gates.filter("not_compared")
    if unchecked.is_empty():
        return None
    if Reading(results, results.run.primary_dataset).is_the_reference:
        return "This run is the reference, so there was nothing to compare it with."
    if unchecked.height == 1:
        return str(unchecked["reason"].item())
    models = listed(unchecked["model"].unique(maintain_order=True).to_list(), 3)
    return (
        f"{unchecked.height:,} checks of {models} were not compared with an earlier run, as none has a value for them."
    )


def needs_labels(view: View) -> pl.Expr:
    return pl.col("metric").is_in([name for name, metric in view.settings.catalogue.items() if metric.needs_labels])


def most_stated(view: View) -> int:
    """How many checks of one kind page one has room to quote."""
    return 2 if view.squeeze < 2 else 1


def failures(view: View, most: int) -> tuple[list[str], str | None]:
    """The reasons of the first failed checks, led by the model in question, and a sentence that counts the rest."""
    failed = view.results.gates.filter("blocks").sort(pl.col("model") != view.in_question, maintain_order=True)
    if not view.has_labels:  # `pending` speaks for these
        failed = failed.remove(needs_labels(view), dataset=view.dataset)
    rest, sentence = failed.slice(most), None
    if rest.height:
        models = listed(rest["model"].unique(maintain_order=True).to_list(), 3)
        sentence = f"{number_of(rest.height, 'more check')} failed, of {models}."
    return failed["reason"].head(most).to_list(), sentence


def warnings(view: View, most: int) -> list[str]:
    """The reasons of the first checks that only warn, and a sentence that counts the rest."""
    reasons = view.results.gates.filter("warns")["reason"].to_list()
    rest = len(reasons) - most
    return [*reasons[:most], f"{rest:,} more checks warn."] if rest > 1 else reasons


def has_finding(view: View, codes: list[str]) -> bool:
    return not view.table(FindingRow, pl.col("code").is_in(codes)).is_empty()


def pending(view: View) -> str | None:
    whole = view.whole
    if not whole.pending_rows:
        return None
    if not view.has_labels:
        waiting = f"All {whole.all_rows:,} {view.rows_name} are waiting for their labels."
        if view.table(GateRow, needs_labels(view), blocks=True).is_empty():
            return waiting
        return f"{waiting} Checks that need them are undecided, and count as failed unless they have undecided: pass."
    is_typical = not has_finding(view, ["atypical_labels"])
    doubt = "" if is_typical else " Those are not typical of the rest, so the figures may move."
    share = percent(whole.pending_rows / whole.all_rows, 0)
    return (
        f"{whole.pending_rows:,} of the {whole.all_rows:,} {view.rows_name} ({share}) are waiting for their labels, "
        f"the true outcomes. Quality is judged on the other {whole.rows:,}.{doubt}"
    )
