"""Why the action is what it is, in counts."""

from collections.abc import Iterator

from evalreport.metrics.selections import TALLIED
from evalreport.render.page_one.case import Case
from evalreport.render.page_one.lens import lens_on
from evalreport.render.page_one.tally import change, record, saving
from evalreport.results.rows import DRIFTS
from evalreport.wording import count, listed, percent

_STANDINGS = {
    "better": "is clearly better than",
    "worse": "is clearly worse than",
    "within_noise": "cannot be told apart from",
    "too_small": "cannot be told apart from",
    "tied": "is tied with",
}


def _there(case: Case, model: str, segment: str | None) -> str:
    """Closes a sentence that names a group, with the counts if they show the failure."""
    spot = case.spot
    if spot is None or (model, segment) != (spot.model, spot.group.segment):
        return "."
    lens, (ours, theirs) = lens_on(case, spot), case.tallied(model, spot.group.segment)
    whole = case.tallies.of(model)
    usual = theirs if theirs and not spot.beside_its_other_groups else whole
    if ours is None or usual is None or lens.badness(ours) <= lens.badness(usual):
        return "."
    if usual is whole:
        return f": there it {lens.in_counts(ours)}, or {percent(lens.share(ours), 0)}, against {percent(lens.share(usual), 0)} overall."
    return f": there it {lens.in_counts(ours)}, {usual.beside(count(lens.part(usual)))}."


def _ruled_out(case: Case, model: str, opening: str) -> str:
    first = case.gravest_obstacle(model)
    return f"{opening} {first.reason}{_there(case, model, first.segment)}"


def _comparison(case: Case, other: str) -> str:
    view, quality = case.view, case.view.quality
    if view.advice.difference is None:
        lacking = listed([model for model in (case.model, other) if view.value(model, quality) is None])
        return f"The models cannot be compared, as {quality.title} has no value for {lacking}."
    standing = _STANDINGS.get(
        str(view.advice.difference_verdict), f"scores {'better' if case.gain > 0 else 'worse'} than"
    )
    claim = f"{case.model} {standing} {other}" + (" overall" if case.obstacles(case.model) and case.spot else "")
    if view.advice.action == "keep" and len(view.models) > 2 and case.gain <= 0:
        claim = f"The best other model, {case.model}, {standing} {other}"
    ours, theirs = case.tallied(case.model)
    if ours is None or theirs is None:
        return f"{claim}."
    if quality.name == "cost" and ours.cost is not None and theirs.cost is not None:
        return f"{claim}, and would {saving(view, theirs.cost - ours.cost)}."
    if view.task.kind != "binary" and quality.name in TALLIED[view.task.kind]:
        return f"{claim}: it would {change(view, ours, theirs)}."
    claim += f" in its {view.lay_title(quality, before_a_figure=False)}"
    return f"{claim}. As it is set now, it would {change(view, ours, theirs)}."


def _others_ruled_out(case: Case) -> Iterator[str]:
    """Those that the reader would otherwise ask about."""
    view = case.view
    ahead = view.ranked[: view.ranked.index(case.to_use)] if case.to_use else view.ranked
    others = [model for model in ahead if model not in (case.model, view.baseline) and case.obstacles(model)]
    if case.to_use is None and others:
        yield (
            _ruled_out(case, others[0], others[0])
            if len(others) == 1
            else f"The {len(others)} other models are ruled out too."
        )
    elif others:
        yield _ruled_out(case, others[0], f"{others[0]} scores better than {case.to_use}, but it")
        if len(others) > 1:
            yield f"{len(others) - 1} more with a better score {'are' if len(others) > 2 else 'is'} ruled out too."


def _among_others(case: Case, other: str) -> Iterator[str]:
    baseline = case.view.baseline
    if baseline and case.obstacles(baseline):
        yield _ruled_out(case, baseline, baseline)
    yield _comparison(case, other)
    if case.obstacles(case.model):
        is_ahead = case.view.advice.difference_verdict == "better"
        yield _ruled_out(case, case.model, "But it" if is_ahead else case.model)
    yield from _others_ruled_out(case)
    if flaw := _flaw(case):
        yield f"But {flaw}"


def _flaw(case: Case) -> str:
    if (flaw := case.flaw) is None:
        return ""
    return f"{flaw.model} {flaw.gist}{_there(case, str(flaw.model), case.view.anchors.segment_of(flaw))}"


def _alone(case: Case) -> Iterator[str]:
    view, model, (ours, earlier) = case.view, case.model, case.tallied(case.model)
    news = _flaw(case) if case.flaw and case.flaw.code in DRIFTS else ""
    # A check that fails is quoted below, and needs no sentence beside the news.
    obstacles = [own for own in case.obstacles(model) if not news or own.cause != "failed_check"]
    opening = news or (_ruled_out(case, model, model) if obstacles else "")
    if opening:
        yield opening
    if news and obstacles:
        yield _ruled_out(case, model, "It")
    if ours:
        yield f"{'In all, it' if opening else model} {record(view, ours)}."
    if ours and earlier and not news:
        yield f"No clear decline shows since {earlier.name}."
    if case.flaw and not news:
        yield f"But {_flaw(case)}" if not opening else _flaw(case)


def _without_labels(case: Case) -> Iterator[str]:
    yield _flaw(case) or case.view.advice.detail
    if len(case.view.models) > 1 and case.view.advice.action in ("choose", "switch"):
        yield f"Nothing ranks the models yet: {case.to_use} is only the first that fails no check."


def reason(case: Case) -> str:
    if not case.view.has_labels:
        return " ".join(_without_labels(case))
    return " ".join(_among_others(case, case.other) if case.other else _alone(case))
