"""Why the action is what it is, in counts."""

from collections.abc import Iterator

from evalreport.metrics.selections import TALLIED
from evalreport.render.page_one.case import Case
from evalreport.render.page_one.lens import lens_on, yardstick
from evalreport.render.page_one.tally import Tally, change, record, saving
from evalreport.results.rows import DRIFTS, ChangeRow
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
    lens, ours, usual = lens_on(case, spot), case.tallies.of(model, spot.group.segment), yardstick(case, spot)
    if lens is None or ours is None or usual is None or lens.badness(ours) <= lens.badness(usual):
        return "."
    if usual == case.tallies.of(model):
        there, overall = (percent(lens.share(tally), 0) for tally in (ours, usual))
        return f": there it {lens.in_counts(ours)}, or {there}, against {overall} overall."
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
    if case.model == view.baseline and len(view.models) > 2:
        claim = f"{case.model} {standing} its best rival {other}"
    ours, theirs = case.tallied(case.model)
    if ours is None or theirs is None:
        return f"{claim}."
    money = "" if ours.cost is None or theirs.cost is None else saving(view, theirs.cost - ours.cost)
    if quality.name == "cost" and money:
        return f"{claim}, and would {money} on these {view.rows_name}."
    if view.task.kind != "binary" and quality.name in TALLIED[view.task.kind]:
        return f"{claim}: it would {change(view, ours, theirs)}."
    claim += f" in its {view.lay_title(quality, before_a_figure=False)}"
    return f"{claim}. As it is set now, it would {change(view, ours, theirs)}." + (money and f" That would {money}.")


def _others_ruled_out(case: Case) -> Iterator[str]:
    """Those that the reader would otherwise ask about: all if none is left, else the rival and those ahead."""
    view, said = case.view, (case.model, case.other and case.view.baseline)
    ahead = view.ranked[: view.ranked.index(case.to_use)] if case.to_use else view.ranked
    rival = case.other if view.advice.action == "choose" else None
    others = [model for model in view.ranked if model in (*ahead, rival) and model not in said]
    if not (ruled_out := [model for model in others if case.obstacles(model)]):
        return
    first, *rest = ruled_out
    is_passed_over = case.to_use and first in ahead
    yield _ruled_out(case, first, f"{first} scores better than {case.to_use}, but it" if is_passed_over else first)
    if rest:
        yield f"{len(rest)} more {'models are' if len(rest) > 1 else 'model is'} ruled out too."


def _unchecked(case: Case) -> Iterator[str]:
    """A model must not win by having been spared the check that the baseline fails."""
    checked = set(case.view.results.gates.filter(model=case.model)["name"])
    if any(own.blocks and own.model == case.view.baseline and own.name not in checked for own in case.objections):
        yield f"{case.model} was not put to the same check."


def _among_others(case: Case, other: str) -> Iterator[str]:
    baseline = case.view.baseline
    if baseline and case.obstacles(baseline):
        yield _ruled_out(case, baseline, baseline)
        yield from _unchecked(case)
    yield _comparison(case, other)
    if case.obstacles(case.model):
        is_ahead = case.view.advice.difference_verdict == "better"
        yield _ruled_out(case, case.model, "But it" if is_ahead else case.model)
    yield from _others_ruled_out(case)
    if flaw := _flaw(case):
        yield f"But {flaw}" if case.to_use else flaw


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
        yield from _since(case, ours, earlier)
    if case.flaw and not news:
        yield f"But {_flaw(case)}" if not opening else _flaw(case)
    yield from _others_ruled_out(case)


def _since(case: Case, ours: Tally, earlier: Tally) -> Iterator[str]:
    view = case.view
    if case.has_slipped:
        yield f"At the rates of {earlier.name} it would {change(view, earlier, ours)}."
    elif not case.objections and not view.table(ChangeRow, metric=view.quality.name).is_empty():
        yield f"Its {view.lay_title(view.quality, before_a_figure=False)} shows no clear decline since {earlier.name}."


def _without_labels(case: Case) -> Iterator[str]:
    if flaw := _flaw(case):
        yield flaw
    elif case.view.settings.reference:
        yield case.view.advice.detail
    else:
        yield "With a reference to compare with, a shift in the predictions would show even without labels."
    if len(case.view.models) > 1 and case.view.advice.action in ("choose", "switch"):
        yield f"Nothing ranks the models yet: {case.to_use} is only the first in the list that nothing speaks against."


def reason(case: Case) -> str:
    if not case.view.has_labels:
        return " ".join(_without_labels(case))
    return " ".join(_among_others(case, case.other) if case.other else _alone(case))
