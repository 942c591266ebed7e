"""Writes the prediction files under configs/. Needs the `benchmark` dependency group."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import randhie

CONFIGS = Path(__file__).parent.parent / "configs"


def save(frame: pl.DataFrame, path: str) -> None:
    text = frame.with_columns(pl.col(pl.Float64).round_sig_figs(5)).write_csv().encode()
    (CONFIGS / path).write_bytes(gzip.compress(text, mtime=0) if path.endswith(".gz") else text)


def expit(logit: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logit))


def doctor_visits() -> None:
    table = randhie.load_pandas().data
    features, label = table.drop(columns="mdvis"), (table["mdvis"] >= 10).astype(int)
    train, test = train_test_split(table.index, test_size=0.5, stratify=label, random_state=0)
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
        "boosting": HistGradientBoostingClassifier(max_depth=4, learning_rate=0.05, random_state=0),
        "forest": RandomForestClassifier(300, min_samples_leaf=5, random_state=0),
    }
    held = table.loc[test]
    columns = {
        "high_use": label[test].to_numpy(),
        "health": np.select(
            [held["hlthp"] == 1, held["hlthf"] == 1, held["hlthg"] == 1], ["poor", "fair", "good"], "excellent"
        ),
        "plan": np.select([held["idp"] == 1, held["lncoins"] == 0], ["deductible", "free care"], "coinsurance"),
        "disease_index": held["disea"].to_numpy(),
    }
    for name, model in models.items():
        columns[f"p_{name}"] = model.fit(features.loc[train], label[train]).predict_proba(features.loc[test])[:, 1]
    save(pl.DataFrame(columns), "doctor_visits/predictions.csv")


def digits() -> None:
    images, label = load_digits(return_X_y=True)
    folds = KFold(5, shuffle=True, random_state=0)
    models = {
        "logistic": LogisticRegression(C=0.002, max_iter=2000),
        "forest": RandomForestClassifier(200, random_state=0),
    }
    columns = {
        "digit": label,
        "ink": images.sum(axis=1).astype(int),
        "bayes": cross_val_predict(GaussianNB(), images, label, cv=folds),
    }
    for name, model in models.items():
        scores = cross_val_predict(model, images, label, cv=folds, method="predict_proba")
        columns |= {f"{name}_{digit}": scores[:, digit] for digit in range(10)}
    save(pl.DataFrame(columns), "digits/predictions.csv.gz")


def topics(rows: int = 3000) -> None:
    """Synthetic support tickets, each about any number of topics."""
    random = np.random.default_rng(1)
    shares = {"billing": 0.3, "login": 0.2, "shipping": 0.15, "refund": 0.1, "bug": 0.06, "privacy": 0.02}
    truth = {topic: random.random(rows) < share for topic, share in shares.items()}
    columns = {
        "topics": ["|".join(topic for topic in shares if truth[topic][row]) for row in range(rows)],
        "language": random.choice(["English", "German", "Spanish"], rows, p=[0.6, 0.25, 0.15]),
    }
    for topic, share in shares.items():
        shared_noise = random.normal(size=rows)
        for model, separation in {"small": 2.0, "large": 2.4}.items():
            signal = separation * (truth[topic] - 0.5) + 0.8 * shared_noise + 0.6 * random.normal(size=rows)
            columns[f"{model}_{topic}"] = expit(separation * signal + np.log(share / (1 - share)))
    save(pl.DataFrame(columns), "topics/tickets.csv.gz")


def fraud(name: str, rows: int, seed: int) -> None:
    """Synthetic card payments. challenger_a is the best model, except in LATAM, where it knows almost nothing."""
    random = np.random.default_rng(seed)
    region = random.choice(
        ["NA", "EU", "APAC", "UK", "LATAM", "ISLAND"], rows, p=[0.38, 0.29, 0.15, 0.1196, 0.06, 0.0004]
    )
    channel = random.choice(["web", "app", "store"], rows, p=[0.45, 0.35, 0.2])
    device = random.choice(["android", "ios", "desktop", "other"], rows, p=[0.35, 0.3, 0.25, 0.1])
    amount = np.exp(random.normal(4.2, 1.2, rows)).round()
    prior = -3.9 + 0.5 * (channel == "web") + 0.4 * (amount >= 500)
    label = random.random(rows) < expit(prior)
    shared_noise = random.normal(size=rows)

    def score(separation: float, working: np.ndarray | float = 1.0, bias: float = 0.0) -> np.ndarray:
        signal = separation * (label * working - 0.5) + 0.85 * shared_noise + 0.527 * random.normal(size=rows)
        return expit(prior + separation * signal + bias)

    columns = {
        "is_fraud": label.astype(int),
        "region": region,
        "channel": channel,
        "device": device,
        "amount": amount.astype(int),
    }
    columns |= {
        "p_champion": score(1.9),
        "p_challenger_a": score(2.35, np.where(region == "LATAM", 0.15, 1)),
        "p_challenger_b": score(1.92, bias=0.7),
    }
    pl.DataFrame(columns).with_columns(pl.col(pl.Float64).cast(pl.Float32)).write_parquet(
        CONFIGS / f"fraud/{name}.parquet", compression_level=19
    )


def weekly(rows: int = 8000) -> None:
    """Synthetic card payments. Web is hard, and swells in weeks 5 and 6. From week 7 the model fades in the app."""
    random, weeks = np.random.default_rng(4), []
    for week in range(1, 11):
        shares = [0.2, 0.15, 0.65] if week in (5, 6) else [0.45, 0.35, 0.2]
        channel = random.choice(["store", "app", "web"], rows, p=shares)
        label = random.random(rows) < 0.06
        separation = np.where(channel == "web", 1.2, 2.4)
        working = np.where(channel == "app", 1 - 0.17 * max(week - 6, 0), 1)
        signal = separation * (label * working - 0.5) + random.normal(size=rows)
        columns = {
            "week": f"2026-W{week:02}",
            "is_fraud": label.astype(int),
            "channel": channel,
            "region": random.choice(["north", "south", "west"], rows, p=[0.5, 0.3, 0.2]),
            "p_fraud": expit(np.log(0.06 / 0.94) + separation * signal),
        }
        frame = pl.DataFrame(columns).with_columns(pl.col("p_fraud").round_sig_figs(3))
        if week == 10:  # the labels of its last days are still to come
            frame = frame.with_columns(pl.when(pl.int_range(rows) < rows * 0.6).then("is_fraud"))
        weeks.append(frame)
    pl.concat(weeks).write_parquet(CONFIGS / "weekly/payments.parquet", compression_level=19)


def credit_sample(name: str, rows: int, seed: int, downturn: float = 0) -> pl.DataFrame:
    """Synthetic card applications. The candidate sees more of the risk than the scorecard, but not a downturn."""
    random = np.random.default_rng(seed)
    sex = random.choice(["F", "M"], rows, p=[0.52, 0.48])
    age = (18 + random.gamma(3.2, 6.8, rows)).clip(18, 85).astype(int)
    on_file, in_behaviour = random.normal(size=(2, rows))
    on_file += 0.55 * (age < 25) - 0.2 * (age >= 60) - 0.06 * (sex == "F") + 0.2 * downturn
    known = -3.0 + 1.05 * on_file + 0.6 * in_behaviour
    # The downturn hits those who were in between: the safest have reserves, and the riskiest default anyway.
    label = random.random(rows) < expit(known + downturn * np.exp(-((known + 2.6) ** 2) / 0.3))
    probability = expit(known).round(4).clip(0.0003)
    grade = np.array(["AA", "A", "BB", "B", "CC", "C", "D"])[
        np.searchsorted([0.01, 0.02, 0.04, 0.08, 0.16, 0.32], probability, side="right")
    ]
    # 20 points double the odds of repaying.
    points = 487 - 20 / np.log(2) * (-2.85 + on_file + 0.3 * random.normal(size=rows))
    columns = {"sample": name, "defaulted": label.astype(int), "sex": sex, "age": age, "grade": grade}
    return pl.DataFrame(columns | {"points": points.round().astype(int), "pd": probability})


def credit() -> None:
    samples = [
        credit_sample("train", 20_000, 5),
        credit_sample("test", 10_000, 6),
        credit_sample("oot", 12_000, 7, 0.6),
    ]
    save(pl.concat(samples), "credit/applications.csv.gz")


if __name__ == "__main__":
    doctor_visits()
    digits()
    topics()
    fraud("validation", 25_000, seed=2)
    fraud("holdout", 60_000, seed=3)
    weekly()
    credit()
