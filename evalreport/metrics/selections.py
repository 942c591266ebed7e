"""Which metrics each table, chart and search shows. These are editorial choices, and not facts about a metric."""

# The rates whose gaps between groups are looked for, by task.
GAP_SEARCH = {
    "binary": ("flag_rate", "recall", "false_positive_rate", "precision"),
    "multiclass": ("accuracy", "recall", "false_positive_rate", "precision"),
    "multilabel": ("exact_match", "recall", "false_positive_rate", "precision"),
}

# What a weak spot is measured by: a binary model with scores, and else by task.
WEAK_SPOTS = {"scores": "roc_auc", "binary": "balanced_accuracy", "multiclass": "accuracy", "multilabel": "exact_match"}

# The leaderboard's columns beside the recommended metric, by task.
LEADERBOARD = {
    "binary": ("recall", "precision"),
    "multiclass": ("accuracy", "f1"),
    "multilabel": ("exact_match", "f1"),
}

# The columns of "The ranking by each metric", after the recommended one.
RANKINGS = ("roc_auc", "average_precision", "f1", "mcc", "accuracy", "log_loss")

# The rows of "Averaged over classes".
MACRO_AVERAGES = (
    "precision", "recall", "f1", "balanced_accuracy", "mcc", "cost", "roc_auc", "average_precision", "log_loss",
)  # fmt: skip

# The columns of "Three ways to average".
EVERY_AVERAGE = ("precision", "recall", "f1", "roc_auc", "average_precision")

# The columns of the table of classes, by task.
BY_CLASS = {
    "multiclass": ("precision", "recall", "f1", "average_precision"),
    "multilabel": ("threshold", "fp", "fn", "precision", "recall", "f1", "average_precision"),
}

# The columns of the table of what the best model does in each group, by task.
BY_GROUP = {
    "binary": ("tp", "fn", "fp", "tn", "precision", "recall"),
    "multiclass": ("accuracy", "precision", "recall", "f1"),
    "multilabel": ("exact_match", "precision", "recall", "f1"),
}

# The rates of each point of a sweep. They are the last columns of sweeps.csv, whose header must not change.
SWEEP_RATES = ("precision", "recall", "false_positive_rate", "f1", "flag_rate")

# The lines of the threshold chart. Each is among SWEEP_RATES.
THRESHOLD_CHART = ("f1", "recall", "precision")
