"""What a column's name suggests, in the words of the common tools: scikit-learn, Spark, H2O, Azure, KNIME and PMML."""

import re

TRUTH = "true|truth|actuals?|gold|ground|obs|observed|expected|reference"
LABEL = "labels?|targets?|y|outcome"
OUTCOME = "class|response|churn|churned|fraud|default|defaulted|bad|survived|spam|converted|clicked"
PREDICTION = "preds?|predict|predicted|predictions?|hat|yhat|ypred|flag|flagged|decision|scored"
SCORE = r"scores?|probs?|probas?|probability|probabilities|propensity|p\d*|pd|oof|phat|risk|logits?|confidence|conf"
LOGIT = "logits?|logodds|odds"
PERCENT = "pct|percent|percentage|probs?|probas?|probability|probabilities|confidence|conf"
ID = "id|uuid|index|key|unnamed|row"
WEIGHT = "weight|wt"
CORRECT = "correct|incorrect|right|wrong|error|errors|hit|miss|match|matches|misclassified"
SPLIT = "split|sample|subset|set|partition|dataset"


def words(name: str) -> list[str]:
    return [word for word in re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) if word]


def mentions(name: str, *kinds: str) -> bool:
    return any(re.fullmatch("|".join(kinds), word) for word in words(name))


def stem(name: str) -> str:
    """What is left to name the model: `lr` of `lr_proba`, and of `y_pred_lr`."""
    generic = "|".join([SCORE, PREDICTION, LABEL, "class|for"])
    return "_".join(word for word in words(name) if not re.fullmatch(generic, word))
