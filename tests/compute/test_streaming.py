import polars as pl
import pytest

import evalreport
from evalreport import InputError
from evalreport.metrics import CATALOGUE
from tests.support import KEYS, TASKS, TWO_MODELS, assert_same, binary, command, project, run

STREAMING = {"mode": "streaming"}


def errors(exact, streamed):
    both = streamed.metrics.join(exact.metrics, KEYS, nulls_equal=True).drop_nulls("value")
    return both.with_columns(error=(pl.col("value") - pl.col("value_right")).abs())


@pytest.mark.parametrize("task", TASKS)
def test_coarse_bins_stay_inside_their_bound_and_leave_sums_exact(task, monkeypatch):
    monkeypatch.setattr("evalreport.compute.sweep.binned.MOST_BINS", 40)
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 1000)
    make, config = TASKS[task]
    config = config | {"segments": ["g"], "weight": "w", "threshold": 0.37}
    found = errors(run(make(3000), **config), run(make(3000), **config, compute=STREAMING)).filter(
        pl.col("metric") != "best_f1_threshold"
    )
    binned = [name for name, metric in CATALOGUE.items() if metric.needs == "scores" and name != "top_k_accuracy"]
    curves, sums = found.filter(pl.col("metric").is_in(binned)), found.filter(~pl.col("metric").is_in(binned))
    assert curves["error"].max() > 1e-4 and curves["error_bound"].null_count() == 0
    assert curves.filter(pl.col("error") > pl.col("error_bound") + 1e-12).is_empty()
    assert sums["error"].max() < 1e-9


@pytest.mark.parametrize(
    "crowded", [pl.col("a"), pl.col("a") * 1e-12, 1 - (1 - pl.col("a")) * 1e-9, pl.col("a").round(2)]
)
def test_bins_follow_the_data_even_in_a_sorted_file(crowded, monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 50_000)
    frame = binary(200_000, prevalence=0.1).with_columns(a=crowded).sort("a")
    streamed = run(frame, score="a", compute=STREAMING)
    found = dict(errors(run(frame, score="a"), streamed).select("metric", "error").rows())
    assert found["roc_auc"] < 1e-5 and found["average_precision"] < 1e-4
    chosen = streamed.thresholds.filter("chosen").row(0, named=True)
    assert (
        chosen["threshold"] in frame["a"]
        and chosen["tp"] == frame.filter(pl.col("a") >= chosen["threshold"])["y"].sum()
    )


@pytest.mark.parametrize("name", ["p.csv", "p.jsonl", "p.parquet"])
def test_one_file_streams_in_pieces(name, tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 100)
    frame = binary(700).with_columns(note=pl.lit('two\nlines, "quoted"'))
    getattr(frame, {"p.csv": "write_csv", "p.jsonl": "write_ndjson", "p.parquet": "write_parquet"}[name])(
        tmp_path / name
    )
    config = {"label": "y", **TWO_MODELS, "segments": ["g", ["g", "h"], {"column": "w", "bins": [1]}]}
    assert_same(
        evalreport.evaluate(config | {"datasets": {"test": tmp_path / name}, "compute": STREAMING}),
        run(frame, **config),
    )


def test_a_bad_row_in_a_later_piece_is_placed_in_the_whole_file(tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 100)
    (tmp_path / "p.csv").write_text("y,s\n" + "1,0.9\n0,0.2\n" * 300 + "1,oops\n")
    with pytest.raises(InputError, match="line 602"):
        evalreport.evaluate(
            {"datasets": {"test": tmp_path / "p.csv"}, "label": "y", "score": "s", "compute": STREAMING}
        )


@pytest.mark.parametrize(
    ("keys", "name"),
    [({"discover": ["g"]}, "discover"), ({"segments": [{"column": "w", "quantiles": 2}]}, "quantiles")],
)
def test_what_cannot_stream_is_refused_by_name(keys, name):
    with pytest.raises(InputError, match=f"cannot stream.*{name}"):
        run(binary(), score="a", compute=STREAMING, **keys)


@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
@pytest.mark.parametrize(
    ("step", "rows"), [("Checking test", 300), ("Counting scores", 1000), ("Counting outcomes", None)]
)
def test_an_input_replaced_between_passes_exits_1(name, step, rows, tmp_path, monkeypatch):
    def write(frame):
        getattr(frame, f"write_{path.suffix[1:]}")(tmp_path / "new")
        (tmp_path / "new").replace(path)

    def replace_at_step(message, done=None, total=None):
        if message == step and done == 1:
            write(binary(rows, seed=1)) if rows else path.unlink()

    path = tmp_path / name
    write(binary(1000))
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 100)
    monkeypatch.setattr("evalreport.progress.step", replace_at_step)
    result = command("run", project(tmp_path, datasets={"test": name}, compute=STREAMING), "--format", "json")
    assert result.exit_code == 1 and f"{name} changed while it was being read" in result.stderr
    assert not (tmp_path / "report").exists()
