"""What people run instead of evalreport: `python peers.py NAME FILE` prints ROC AUC and more per model and group.

Each peer imports only what it needs, because whole processes are timed.
"""

import json
import sys

MODELS = ["a", "b", "c"]
SEGMENTS = ["region", "channel", "device"]


def pandas_groups(path):
    import pandas as pd

    frame = pd.read_parquet(path)
    yield "all", frame
    for column in SEGMENTS:
        yield from frame.groupby(column)


def scikit_learn(path):
    from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score

    for group, rows in pandas_groups(path):
        weight = rows.get("weight")
        for model in MODELS:
            precision, recall, _ = precision_recall_curve(rows["label"], rows[model], sample_weight=weight)
            yield {
                "model": model,
                "group": group,
                "roc_auc": roc_auc_score(rows["label"], rows[model], sample_weight=weight),
                "average_precision": average_precision_score(rows["label"], rows[model], sample_weight=weight),
                "best_f1": (2 * precision * recall / (precision + recall).clip(1e-300)).max(),
            }


def scikit_learn_classes(path):
    from sklearn.metrics import average_precision_score, classification_report, log_loss, roc_auc_score

    for group, rows in pandas_groups(path):
        scores = rows.filter(like="p_").rename(columns=lambda name: name.removeprefix("p_"))
        label, classes = rows["label"].astype("category").cat.codes.to_numpy(), range(scores.shape[1])
        scores = scores.to_numpy()
        classification_report(label, scores.argmax(axis=1), output_dict=True)
        yield {"group": group, "class": None, "log_loss": log_loss(label, scores)}
        for index in classes:
            yield {
                "group": group,
                "class": f"c{index}",
                "roc_auc": roc_auc_score(label == index, scores[:, index]),
                "average_precision": average_precision_score(label == index, scores[:, index]),
            }


def polars_ds(path):
    import polars as pl
    import polars_ds as pds

    frame = pl.read_parquet(path)
    for model in MODELS:
        metrics = pds.query_binary_metrics("label", model).alias("metrics")
        tables = [frame.select(metrics, group=pl.lit("all"))]
        tables += [frame.group_by(group=column).agg(metrics) for column in SEGMENTS]
        for table in tables:
            for row in table.iter_rows(named=True):
                found = row["metrics"][0] if isinstance(row["metrics"], list) else row["metrics"]
                yield {"model": model, "group": row["group"], "roc_auc": found["roc_auc"]}


def rapidstats(path):
    import polars as pl
    from rapidstats.metrics import average_precision, roc_auc

    frame = pl.read_parquet(path)
    for column in [None, *SEGMENTS]:
        groups = frame.partition_by(column, as_dict=True) if column else {("all",): frame}
        for (group,), rows in groups.items():
            for model in MODELS:
                yield {
                    "model": model,
                    "group": group,
                    "roc_auc": roc_auc(rows["label"], rows[model]),
                    "average_precision": average_precision(rows["label"], rows[model]),
                }


def scors(path):
    """Its docs advise sorted input for speed, so each model is sorted once and every group keeps that order."""
    import polars as pl
    from scors import Order, average_precision, roc_auc

    frame = pl.scan_parquet(path).with_columns(pl.col(SEGMENTS).cast(pl.Categorical)).collect()
    for model in MODELS:
        ranked = frame.select("label", model, *SEGMENTS).sort(model, descending=True)  # quicker than scors.argsort
        groups = {("all",): ranked}
        for column in SEGMENTS:
            groups |= ranked.select("label", model, column).partition_by(column, as_dict=True, include_key=False)
        for (group,), rows in groups.items():
            label, score = rows["label"].to_numpy(), rows[model].to_numpy()
            yield {
                "model": model,
                "group": group,
                "roc_auc": roc_auc(label, score, order=Order.DESCENDING),
                "average_precision": average_precision(label, score, order=Order.DESCENDING),
            }


def floor(path):
    """Read the file and sort each score column once."""
    import polars as pl

    frame = pl.read_parquet(path)
    for model in MODELS:
        frame[model].sort()
    return []


def read_csv(path):
    import polars as pl

    pl.read_csv(path)
    return []


def read_and_check(config):
    """evalreport's own input stage, without the computing."""
    from pathlib import Path

    from evalreport import data
    from evalreport.compute.executors import open_mapper
    from evalreport.config import load_config

    loaded = load_config(config)
    with open_mapper(loaded.compute) as mapper:
        data.load_datasets(loaded, {}, mapper, Path(config).parent)
    return []


if __name__ == "__main__":
    print(json.dumps(list(globals()[sys.argv[1]](sys.argv[2]))))
