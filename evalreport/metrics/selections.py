"""Which metrics each table, chart and search shows. These are editorial choices, and not facts about a metric."""

# Searches: for gaps between groups, by task; and for weak spots, where "scores" is a binary model that gives them.
_RATES = ("recall", "false_positive_rate", "precision")
GAP_SEARCH = {
    "binary": ("flag_rate", *_RATES),
    "multiclass": ("accuracy", *_RATES),
    "multilabel": ("exact_match", *_RATES),
}
WEAK_SPOTS = {"scores": "roc_auc", "binary": "balanced_accuracy", "multiclass": "accuracy", "multilabel": "exact_match"}
PASS_RATE = "pass_rate"
RATIOS = (PASS_RATE, "flag_rate", *_RATES)  # between the groups of a binary task
SAMPLING_CHECK = ("average_precision", "average_precision_adjusted")  # whether too few negatives were sampled

# The rates from which page one counts what a model gets right and wrong.
TALLIED = {
    "binary": ("recall", "false_positive_rate"),
    "multiclass": ("accuracy",),
    "multilabel": ("exact_match",),
}

# Tables. The leaderboard and the rankings show the recommended metric first.
LEADERBOARD = {"binary": ("recall", "precision"), "multiclass": ("accuracy", "f1"), "multilabel": ("exact_match", "f1")}
RANKINGS = ("roc_auc", "average_precision", "f1", "mcc", "accuracy", "log_loss")
_DECISIONS = ("precision", "recall", "f1")
# Beside the recommended metric and those that the config names. The others are in the appendix.
_OF_SCORES = ("roc_auc", "average_precision", "log_loss")
MAIN_METRICS = {
    "binary": (*_OF_SCORES, "threshold", *_DECISIONS, "false_positive_rate", "accuracy", "cost"),
    "multiclass": (*_OF_SCORES, *_DECISIONS, "accuracy", "mcc", "cost"),
    "multilabel": (*_OF_SCORES, *_DECISIONS, "exact_match", "hamming_loss", "cost"),
}
MACRO_AVERAGES = (*_DECISIONS, "balanced_accuracy", "mcc", "cost", "roc_auc", "average_precision", "log_loss")
EVERY_AVERAGE = (*_DECISIONS, "roc_auc", "average_precision")  # in "Three ways to average"
BY_CLASS = {
    "multiclass": (*_DECISIONS, "average_precision"),
    "multilabel": ("threshold", "fp", "fn", *_DECISIONS, "average_precision"),
}
ACROSS_DATASETS = ("roc_auc", "gini", "ks", "psi")  # of a binary task
BY_GROUP = {
    "binary": ("tp", "fn", "fp", "tn", "precision", "recall"),
    "multiclass": ("accuracy", *_DECISIONS),
    "multilabel": ("exact_match", *_DECISIONS),
}
BY_GROUP_OF_THE_BASELINE = {
    "binary": ("tp", "fn", "fp"),
    "multiclass": ("accuracy", "f1"),
    "multilabel": ("exact_match", "f1"),
}
BY_GROUP_IF_COMPUTED = ("recall_by_value", "observed_expected_ratio")

# The rates of each point of a sweep. They are the last columns of sweeps.csv, whose header must not change.
SWEEP_RATES = ("precision", "recall", "false_positive_rate", "f1", "flag_rate")
THRESHOLD_CHART = ("f1", "recall", "precision")  # each is among SWEEP_RATES
