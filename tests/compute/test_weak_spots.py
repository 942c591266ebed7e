import json

import numpy as np
import polars as pl
import pytest

from tests.support import expit, run

ROWS = 200_000
COLUMNS = ["device", "shop", "country", "amount"]


def payments(seed, weak=None, uneven=False, rows=ROWS):
    random = np.random.default_rng(seed)
    sizes = {"device": 4, "shop": 6, "country": 7}
    frame = pl.DataFrame(
        {name: random.integers(0, size, rows).astype(str) for name, size in sizes.items()}
        | {"amount": random.random(rows)}
    )
    prior = -2.5 + uneven * (0.6 * frame["device"].cast(int).to_numpy() - 1.5 * frame["amount"].to_numpy())
    label = random.random(rows) < expit(prior)
    skill = 1 if weak is None else np.where(frame.select(weak).to_series(), 0.3, 1)
    return frame.with_columns(y=label, s=expit(prior + 1.6 * (1.6 * skill * (label - 0.5) + random.normal(size=rows))))


def spots(frame, **config):
    return run(frame, discover=COLUMNS, **config).weak_spots.to_dicts()


@pytest.mark.parametrize("uneven", [False, True])
def test_a_planted_pair_comes_first_and_explains_the_rest(uneven):
    (spot,) = spots(payments(1, (pl.col("device") == "2") & (pl.col("shop") == "4"), uneven), score="s")
    assert json.loads(spot["segment"]) == {"device": "2", "shop": "4"}
    assert spot["value"] < 0.72 and spot["rest"] > 0.85 and spot["p_adjusted"] < 1e-6


def test_a_weak_value_is_not_split_into_its_pairs():
    found = spots(payments(2, pl.col("country") == "5").with_columns(p=pl.col("s") > 0.15), prediction="p")
    assert [(spot["segment"], spot["metric"]) for spot in found] == [('{"country": "5"}', "balanced_accuracy")]


@pytest.mark.parametrize(("seed", "uneven"), [(3, False), (4, True), (5, True)])
def test_nothing_is_found_where_quality_is_uniform(seed, uneven):
    assert spots(payments(seed, uneven=uneven), score="s") == []


@pytest.mark.parametrize("planted", [False, True])
def test_a_group_full_of_a_hard_class_is_no_weak_spot(planted):
    frame, random = payments(6, rows=30_000), np.random.default_rng(0)
    label = np.where(
        (frame["device"] == "0").to_numpy() & (random.random(30_000) < 0.7), 2, random.integers(0, 3, 30_000)
    )
    right = random.random(30_000) < np.where(label == 2, 0.5, 0.9) - 0.3 * planted * (frame["shop"] == "1").to_numpy()
    found = spots(frame.with_columns(y=label, p=np.where(right, label, (label + 1) % 3)), prediction="p")
    assert [spot["segment"] for spot in found] == ['{"shop": "1"}'] * planted
