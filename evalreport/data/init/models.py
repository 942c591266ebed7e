"""Joins the scores and predictions that a file holds into models, or says why it holds none."""

from evalreport.data.init import names, predictions, scores
from evalreport.data.init.draft import Draft, Target
from evalreport.data.init.evidence import agrees, is_copy
from evalreport.data.init.outputs import Output
from evalreport.data.init.profiles import Profile
from evalreport.errors import InputError
from evalreport.spelling import natural_order
from evalreport.wording import listed


def find_models(draft: Draft, target: Target) -> list[Output]:
    def taken(output: Output) -> Output:
        draft.take(*(column.name for column in output.columns))
        return output

    shapes = (scores.named_cells, scores.numbered_cells, scores.class_columns, scores.numbered_columns)
    scored = [taken(output) for shape in shapes for output in shape(draft, target)]
    predicted = list(map(taken, predictions.indicator_columns(draft, target)))
    predicted += [
        taken(predictions.as_prediction(own, draft, target)) for own in predictions.predicted_columns(draft, target)
    ]
    if not scored:
        for output in predicted:
            predictions.add_confidence(output, draft, target)
    has_others = bool(scored) or any("confidence" in output.keys for output in predicted)
    scored += map(taken, scores.single_scores(draft, target, has_others))
    if not predicted:
        unnamed = predictions.decided_by(scored, draft, target) if scored else _agreeing(draft, target)
        predicted = [taken(predictions.as_prediction(column, draft, target)) for column in unnamed]
    return _joined(scored, predicted)


def _agreeing(draft: Draft, target: Target) -> list[Profile]:
    """As a last resort: the one column with the label's classes that mostly, but not always, says the same."""
    able = [
        column
        for column in draft.unused.values()
        if column.classes == target.classes
        and column.labels is not None
        and target.labels is not None
        and agrees(column.labels, target.labels)
    ]
    return able if len(able) == 1 else []


def _joined(scored: list[Output], predicted: list[Output]) -> list[Output]:
    """A score and a prediction with one stem are one model, and so are the only two, or two that decide alike."""
    for output in (output for output in predicted if "confidence" not in output.keys):
        free = [own for own in scored if "prediction" not in own.keys]
        partners = [own for own in free if names.stem(own.name) == names.stem(output.name)]
        partners = partners or [
            own for own in free if output.decisions and is_copy(own.decisions[0], output.decisions[0])
        ]
        if len(partners) == 1 or len(scored) == len(predicted) == 1:
            partner = (partners or scored)[0]
            partner.keys |= output.keys
            partner.columns += output.columns
            partner.decisions += output.decisions
            partner.name = names.stem(partner.name) or partner.name
    return [*scored, *(own for own in predicted if not any(own.columns[0] in other.columns for other in scored))]


def no_models(draft: Draft, target: Target, data: str) -> InputError:
    """Names what stands in the way, where some column is nearly a model's."""
    columns, classes = list(draft.unused.values()), listed(sorted(target.classes, key=natural_order), 8)
    causes = [f"In the column '{own.name}', init {own.obstacle}" for own in columns if own.obstacle]
    causes += [
        f"The column '{own.name}' has {own.scores.width} scores in each row"
        + (f", for {listed(own.scores.columns, 8)}" if own.names_classes else "")
        + f", but the labels are {classes}. Write the config by hand, with scores and classes."
        for own in columns
        if own.scores is not None
    ]
    causes += [
        f"The column '{own.name}' holds {listed(sorted(own.classes), 8)}, but the labels are {classes}. "
        "Write the config by hand, with prediction and aliases."
        for own in columns
        if own.counts and names.mentions(own.name, names.PREDICTION)
    ]
    singles = [own.name for own in scores.score_like(draft)]
    if singles and target.positive:
        causes.append(
            f"The column '{singles[0]}' is never under 0.5, like the confidence of a prediction, and no column looks "
            "like that prediction. Write the config by hand, with prediction and confidence."
        )
    elif singles:
        causes.append(
            f"The labels are {classes}, so each needs a score, and {listed(singles, 8)} is not a column for each. "
            "Map classes to columns under scores, or choose another --label."
        )
    everything = ", ".join(own.name for own in [*draft.used, *columns])
    cause = next(iter(causes), f"Write the config by hand, or choose another --label. Its columns are: {everything}")
    return InputError(f"No column of {data} can be read as a score or a prediction of '{target.name}'. {cause}")
