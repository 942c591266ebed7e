"""The sheets behind the decision: the leaderboard, the checks and the findings."""

import polars as pl

from evalreport.render.checks import Check, gate_verdict, numbered
from evalreport.render.page_one.leaderboard import standing
from evalreport.render.page_one.scale import Scale
from evalreport.render.view import sentence_case
from evalreport.render.workbook.sheet import Column, Sheet, Style, Tone
from evalreport.render.workbook.source import (
    CLASS,
    GROUP,
    MODEL,
    NOTE,
    OF_THE_METRIC,
    OVERALL,
    VERDICT,
    Source,
    joined,
    style_of,
    toned,
    translated,
    where,
)
from evalreport.results.rows import ALL_MODELS, SEVERITIES, FindingRow, MetricRow, ObstacleRow
from evalreport.wording import spoken


def _checks_by_model(source: Source) -> pl.DataFrame:
    """A check of the data counts for every model."""
    gates, counts = source.results.gates, []
    for model in source.view.models:
        own = gates.filter(pl.col("model").is_in([model, ALL_MODELS]))
        counts.append((model, own.height or None, own["blocks"].sum() if own.height else None))
    return pl.DataFrame(counts, {"model": pl.String, "checks": pl.Int64, "failed": pl.Int64}, orient="row")


def models(source: Source) -> Sheet | None:
    view, scale = source.view, Scale(source.view)
    if not view.has_labels:
        return None
    tests = source.comparisons(OVERALL, view.quality.selects).select("dataset", "model", "difference", "verdict")
    obstacles = view.table(ObstacleRow).unique("model", keep="first").select("model", "reason")
    table = source.ranked(view.table(MetricRow, view.quality.selects, OVERALL))
    table = joined(joined(table, tests, "dataset", "model"), _checks_by_model(source), "model")
    table = joined(table, obstacles, "model")
    style: Style = style_of(view.quality.metric)
    if scale.is_total_cost:
        table, style = table.with_columns(pl.col("value", "low", "high", "difference") * view.whole.weight), "money"
    standings = pl.Series([standing(view, model) or None for model in table["model"]], dtype=pl.String)
    columns = [
        Column("Standing", "standing", tone=toned("standing", {"use this": "strong", "ruled out": "bad"})),
        Column(sentence_case(scale.title), "value", style, "strong"),
        *source.interval(style),
        Column("Difference from the baseline", "difference", style, signed=True),
        VERDICT,
        Column("Checks", "checks", "count"),
        Column("Failed checks", "failed", "count", where(pl.col("failed") > 0, "bad")),
        Column("Objection", pl.format("{} {}.", "model", pl.col("reason").str.strip_suffix(".")), "prose"),
        NOTE,
    ]
    caption = f"On {view.dataset}, the best first. {scale.sentence}"
    if view.baseline:
        caption += f" The baseline is {view.baseline}."
    return Sheet("Models", "The leaderboard", caption, table.with_columns(standing=standings), [MODEL], columns)


def _styled(source: Source, checks: pl.DataFrame) -> pl.DataFrame:
    """A check of a ratio between groups is not in its metric's unit."""
    views = {view.dataset: view for view in source.views}
    is_ratio = pl.Series([views[own.dataset].is_of_a_ratio(own) for own in Check.from_frame(checks)], dtype=pl.Boolean)
    return source.titled(checks).with_columns(
        metric_style=pl.coalesce(where(pl.lit(is_ratio), "decimal"), OF_THE_METRIC)
    )


def checks(source: Source) -> Sheet:
    table = numbered(source.results)
    outcomes = ["not compared" if own.not_compared else own.outcome for own in Check.from_frame(table)]
    table = table.with_columns(outcome=pl.Series(outcomes, dtype=pl.String)).sort(
        ~pl.col("blocks"), ~pl.col("warns"), pl.col("status") == "pass", "position"
    )
    is_open = (pl.col("status") == "undecided") | pl.col("not_compared")
    tone = pl.coalesce(where("blocks", "bad"), where("warns", "doubtful"), where(is_open, "muted"), pl.lit("good"))
    columns = [
        *source.dataset,
        *GROUP,
        CLASS,
        Column("Value", "value", OF_THE_METRIC),
        Column("Limit", "limit", OF_THE_METRIC),
        Column("Reason", "reason", "prose"),
    ]
    caption = (
        f"{gate_verdict(source.results)}. Failures come first. A check without a group is of the whole dataset. "
        "Where a gate limits a gap or a ratio between groups, the value is that gap or ratio. A gate that uses a test "
        "does not go by the value alone."
    )
    keys = [Column("Outcome", "outcome", tone=tone), Column("Gate", "name"), MODEL]
    return Sheet("Checks", "Every check of the gates", caption, _styled(source, source.grouped(table)), keys, columns)


def findings(source: Source) -> Sheet:
    found = source.table(FindingRow).sort(pl.col("severity").cast(pl.Enum(SEVERITIES)), maintain_order=True)
    warnings = source.results.warnings.join(
        found, ["code", "dataset", "model", "message"], "anti", nulls_equal=True, maintain_order="left"
    )
    table = pl.concat([found, warnings.with_columns(severity=pl.lit("run warning"))], how="diagonal")
    tones: dict[str, Tone] = {"critical": "bad", "warning": "doubtful", "run warning": "doubtful", "note": "muted"}
    keys = [Column("Kind", "severity", tone=toned("severity", tones)), *source.dataset, MODEL]
    columns = [Column("Finding", "message", "prose"), GROUP[0], Column("Group", translated("group", spoken))]
    caption = "The gravest come first, and then the warnings about the data and the config."
    return Sheet("Findings", "Findings and warnings", caption, table, keys, columns)
