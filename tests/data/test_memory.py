import numpy as np
import polars as pl
import pytest

import evalreport
from evalreport import InputError, machine
from evalreport.data import load_datasets, memory
from tests.support import binary, run

MB = 10**6


def load(tmp_path, frames, limit, **config):
    """The datasets that stream. Nothing is computed, so the frames can be large."""
    compute = {"memory_limit": limit} | config.pop("compute", {})
    loaded = evalreport.config.load_config({"label": "y", "compute": compute, **config}, frames=list(frames))
    _, datasets = load_datasets(loaded, frames, lambda work, items, step: map(work, items), tmp_path)
    return [dataset.name for dataset in datasets if dataset.streaming]


def scored(rows, one_in=10):
    return pl.select(y=pl.int_range(rows) % one_in == 0, a=pl.int_range(rows) / rows)


def many_cells(classes, groups):
    row = np.arange(classes * 4)
    return pl.DataFrame({"y": row % classes, "p": row % classes, "g": row % groups})


@pytest.mark.parametrize(("limit", "mode"), [("100MB", "streaming"), ("4GB", "exact")])
def test_auto_chooses_by_the_limit_and_speaks_only_of_streaming(limit, mode, caplog):
    with caplog.at_level("INFO", "evalreport"):
        assert run(binary(), score="a", compute={"memory_limit": limit}).run.datasets[0].mode == mode
    choices = [record.message for record in caplog.records if getattr(record, "event", None) == "choice"]
    assert [choice.split(",")[0] for choice in choices] == (["test: streaming mode"] if mode == "streaming" else [])


def test_the_default_limit_respects_a_container(monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 200 * MB)
    assert run(binary(), score="a").run.datasets[0].mode == "streaming"


@pytest.mark.parametrize(("one_in", "streamed"), [(100, []), (2, ["test"])])
def test_many_positives_make_the_same_rows_stream(one_in, streamed, tmp_path):
    assert load(tmp_path, {"test": scored(2_000_000, one_in)}, 500 * MB, score="a") == streamed


def test_datasets_count_together_and_the_largest_streams_first(tmp_path):
    frames = {f"d{number}": scored(1_000_000) for number in range(20)} | {"large": scored(3_000_000)}
    assert load(tmp_path, {"large": frames["large"]}, 550 * MB, score="a") == []
    assert load(tmp_path, frames, 650 * MB, score="a") == ["large"]


@pytest.mark.parametrize("mode", ["auto", "streaming"])
def test_results_that_cannot_fit_are_refused_before_they_are_computed(mode, tmp_path):
    config = {"prediction": "p", "segments": ["g"], "compute": {"mode": mode}}
    with pytest.raises(InputError, match=r"200,000 combinations .* Use fewer segments"):
        load(tmp_path, {"test": many_cells(2000, 99)}, "1GB", **config)


def test_exact_mode_ignores_the_limit(tmp_path):
    config = {"prediction": "p", "segments": ["g"], "compute": {"mode": "exact"}}
    assert load(tmp_path, {"test": many_cells(2000, 99)}, "1GB", **config) == []


def test_what_must_stream_and_cannot_is_refused_by_name(tmp_path):
    frame = scored(2_000_000, one_in=2).with_columns(g=pl.lit("x"))
    with pytest.raises(InputError, match=r"needs about 0\.\d+ GB of the 0\.50 GB allowed.*cannot stream: discover"):
        load(tmp_path, {"test": frame}, 500 * MB, score="a", discover=["g"])


def test_a_small_dataset_that_cannot_stream_is_not_blamed_for_a_large_one(tmp_path):
    scored(200).write_json(tmp_path / "tiny.json")
    datasets = {"tiny": str(tmp_path / "tiny.json")}
    assert load(tmp_path, {"large": scored(1_500_000)}, 250 * MB, score="a", datasets=datasets) == ["large"]


def test_long_first_lines_do_not_hide_the_rows_of_a_csv(tmp_path, monkeypatch):
    seen, choose = [], memory.choose_streamed
    monkeypatch.setattr(memory, "choose_streamed", lambda *given: seen.append(given[1][0].rows) or choose(*given))
    note = pl.when(pl.int_range(pl.len()) < 500).then(pl.lit("word " * 400)).otherwise(pl.lit("x"))
    scored(50_000).with_columns(note=note).write_csv(tmp_path / "p.csv")
    load(tmp_path, {}, "1GB", score="a", datasets={"test": str(tmp_path / "p.csv")})
    assert seen[0] == 50_000
