"""Times evalreport beside its peers, as whole processes on synthetic data: `python benchmarks/run.py [JOB ...]`.

Prints a Markdown table. A peer's ROC AUC is checked against evalreport's, so a fast wrong answer cannot win.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
DATA = HERE / "data"
MILLION = 1_000_000
MODELS = {"models": {name: {"score": name} for name in "abc"}}
HEADLINE = {"label": "label", **MODELS, "segments": ["region", "channel", "device"]}
STREAMING = {"compute": {"mode": "streaming", "memory_limit": "2GB"}}
SHAPES = {"weights": {"weighted": True}, "balanced classes": {"prevalence": 0.5}, "heavy ties": {"decimals": 2}}
LIMITS_IN_GB = (1, 4)
PRINT_MODES = "import json, sys; print(*{one['mode'] for one in json.load(open(sys.argv[1]))['run']['datasets']})"
REFUSED = 2  # evalreport's exit code
REPEAT_UNDER_SECONDS = 30
repeats = 3
python = sys.executable  # the interpreter whose evalreport is timed


@dataclass
class Timing:
    seconds: float
    gigabytes: float
    output: str
    exit_code: int = 0


def timed_once(*command: object) -> Timing:
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Timing(time.perf_counter() - start, peak_bytes / 1e9, output, os.waitstatus_to_exitcode(status))


def timed(*command: object) -> Timing:
    """The quickest of a few runs, with the highest peak memory of them."""
    runs: list[Timing] = []
    while len(runs) < repeats and (not runs or runs[0].seconds < REPEAT_UNDER_SECONDS):
        runs.append(timed_once(*command))
        if runs[-1].exit_code:
            sys.exit(f"{command} failed:\n{runs[-1].output}")
    return Timing(min(run.seconds for run in runs), max(run.gigabytes for run in runs), runs[0].output)


def data(name: str, kind: str, rows: int, suffix: str = "parquet", **options: object) -> Path:
    """Made in another process, because a child's peak memory starts from its parent's."""
    path = DATA / f"{name}.{suffix}"
    subprocess.run([sys.executable, HERE / "synthetic.py", path, kind, str(rows), json.dumps(options)], check=True)
    return path


def run_command(path: Path, config: dict, formats: str = "json") -> list[object]:
    """Writes the config. `-P` keeps a checkout in the working folder from hiding the interpreter's evalreport."""
    (DATA / "config.yaml").write_text(json.dumps({"datasets": {"test": path.name}, **config}))
    options = ["--out", DATA / "out", "--format", formats, "--quiet"]
    return [python, "-P", "-m", "evalreport", "run", DATA / "config.yaml", *options]


def ours(
    label: str, path: Path, config: dict, formats: str = "json", against: dict[str, Timing] | None = None
) -> Timing:
    timing = timed(*run_command(path, config, formats))
    ratios = []
    for name, other in (against or {}).items():
        ratio = other.seconds / timing.seconds
        ratios.append(f"{ratio:.1f}× as fast as {name}" if ratio > 1 else f"{1 / ratio:.1f}× the time of {name}")
    show(f"evalreport, {label}", timing, "; ".join(ratios))
    return timing


@cache
def peer(name: str, path: Path) -> Timing:
    timing = timed(sys.executable, HERE / "peers.py", name, path)
    show(f"{name.replace('_', ' ')}, {path.name}", timing)
    return timing


def show(label: str, timing: Timing | None, remark: str = "") -> None:
    figures = f"{timing.seconds:.1f} | {timing.gigabytes:.2f}" if timing else " | "
    print(f"| {label} | {figures} | {remark} |", flush=True)


def saved(metric: str) -> dict[tuple, dict]:
    records = json.loads((DATA / "out" / "report.json").read_text())["metrics"]
    chosen = (record for record in records if record["metric"] == metric and not record["average"])
    return {
        (record["class"] or record["model"], next(iter(record["segment"].values()), "all")): record for record in chosen
    }


def check_agreement(*peers: Timing) -> None:
    found = saved("roc_auc")
    for record in (record for timing in peers for record in json.loads(timing.output) if "roc_auc" in record):
        value = found[record.get("class") or record["model"], record["group"]]["value"]
        if abs(value - record["roc_auc"]) > 1e-6:
            sys.exit(f"evalreport has {value}, and a peer {record}")


def headline() -> None:
    path = data("10m", "binary", 10 * MILLION)
    peers = {
        "the loop": "scikit_learn",
        "polars-ds": "polars_ds",
        "rapidstats": "rapidstats",
        "scors": "scors",
        "the floor": "floor",
    }
    timings = {label: peer(name, path) for label, name in peers.items()}
    ours("10 million rows", path, HEADLINE, against=timings)
    check_agreement(*timings.values())
    ours(
        "with paired tests in every segment",
        path,
        HEADLINE | {"baseline": "a"},
        against={"the loop": timings["the loop"]},
    )


def shaped(name: str) -> tuple[Path, dict]:
    """The data and the config of the main job at 4 million rows, in one of the shapes."""
    path = data(f"4m_{name.split()[0]}", "binary", 4 * MILLION, **SHAPES[name])
    return path, HEADLINE | ({"weight": "weight"} if "weighted" in SHAPES[name] else {})


def shapes() -> None:
    plain = ours("4 million rows", data("4m", "binary", 4 * MILLION), HEADLINE)
    for name in SHAPES:
        ours(f"4 million rows, {name}", *shaped(name), against={"the plain job": plain})


def clusters() -> None:
    path = data("10m_customers", "binary", 10 * MILLION, customers=2 * MILLION)
    for label, config in {"10 million rows": HEADLINE, "with paired tests": HEADLINE | {"baseline": "a"}}.items():
        plain = ours(label, path, config)
        ours(
            f"{label}, in 2 million clusters", path, config | {"cluster": "customer"}, against={"the plain job": plain}
        )


def groups() -> None:
    few = ours("2 million rows, 17 groups", data("2m", "binary", 2 * MILLION), HEADLINE)
    path = data("2m_groups", "binary", 2 * MILLION, segments={"store": 2000})
    ours("2 million rows, 2,000 groups", path, HEADLINE | {"segments": ["store"]}, against={"17 groups": few})


def classes() -> None:
    path = data("1m_classes", "scored_classes", MILLION)
    loop = peer("scikit_learn_classes", path)
    ours(
        "1 million rows, 10 scored classes",
        path,
        {"label": "label", "scores": "p_{class}", "segments": HEADLINE["segments"]},
        against={"the loop": loop},
    )
    check_agreement(loop)
    path = data("50k_classes", "predicted_classes", 50_000, classes=1000)
    ours("50,000 rows, 1,000 predicted classes, PDF", path, {"label": "label", "prediction": "predicted"}, "pdf")


def csv() -> None:
    path = data("10m", "binary", 10 * MILLION, "csv")
    bare = peer("read_csv", path)
    (DATA / "config.yaml").write_text(json.dumps({"datasets": {"test": path.name}, **HEADLINE}))
    timing = timed(python, HERE / "peers.py", "read_and_check", DATA / "config.yaml")
    show("evalreport, reading and checking it", timing, f"{timing.seconds / bare.seconds:.1f}× the time of read_csv")


def discovery() -> None:
    columns = {"region": 8, "channel": 4, "device": 5, "plan": 3, "browser": 6, "merchant": 12, "hour": 4, "tenure": 5}
    path = data("1m_wide", "binary", MILLION, segments=columns)
    ours(
        "the whole run with discovery over 8 columns",
        path,
        HEADLINE | {"discover": list(columns)},
        against={"the loop": peer("scikit_learn", path)},
    )


def streaming() -> None:
    path = data("10m", "binary", 10 * MILLION)
    against = {"10 million exact": ours("10 million rows, exact", path, HEADLINE)}
    against["10 million streamed"] = ours("10 million rows, streamed", path, HEADLINE | STREAMING)
    ours("100 million rows, streamed", data("100m", "binary", 100 * MILLION), HEADLINE | STREAMING, against=against)
    path = data("2m", "binary", 2 * MILLION, "csv")
    against = {"2 million": ours("a CSV of 2 million rows, streamed", path, HEADLINE | STREAMING)}
    for millions in (10, 30):
        path = data(f"{millions}m", "binary", millions * MILLION, "csv")
        ours(f"a CSV of {millions} million rows, streamed", path, HEADLINE | STREAMING, against=against)


def mistakes() -> None:
    path = data("10m", "binary", 10 * MILLION)
    for label, config in {"10 million rows": HEADLINE, "10 million rows, streamed": HEADLINE | STREAMING}.items():
        without = ours(label, path, config)
        ours(f"{label}, with mistakes.csv", path, config, "mistakes", against={"the plain job": without})


def small_files() -> None:
    for suffix in ("parquet", "csv"):
        path = data("2m", "binary", 2 * MILLION, suffix)
        one = ours(f"2 million rows in one {suffix} file, streamed", path, HEADLINE | STREAMING)
        folder = data("2m_parts", "binary", 2 * MILLION, suffix, files=2000)
        ours(f"the same in 2,000 {suffix} files", folder, HEADLINE | STREAMING, against={"one file": one})


def memory_cases() -> dict[str, tuple[Path, dict]]:
    main = data("10m", "binary", 10 * MILLION)
    stores = data("2m_10k_groups", "binary", 2 * MILLION, segments={"store": 10_000})
    predicted = data("1m_5k_classes", "predicted_classes", MILLION, classes=5000, segments={"store": 99})
    small = data("1m", "binary", MILLION)
    long_first = data("10m_long_first", "binary", 10 * MILLION, "csv", long_rows=5000)
    return {
        "10 million rows": (main, HEADLINE),
        "10 million rows, paired": (main, HEADLINE | {"baseline": "a"}),
        "4 million rows in clusters": (
            data("4m_customers", "binary", 4 * MILLION, customers=MILLION),
            HEADLINE | {"cluster": "customer"},
        ),
        **{f"4 million rows, {name}": shaped(name) for name in SHAPES},
        "2 million rows, 10,000 groups": (stores, HEADLINE | {"segments": ["store"]}),
        "1 million rows, 5,000 predicted classes × 99 groups": (
            predicted,
            {"label": "label", "prediction": "predicted", "segments": ["store"]},
        ),
        "20 datasets of 1 million rows": (small, HEADLINE | {"datasets": {f"d{n}": small.name for n in range(20)}}),
        "a CSV of 10 million rows, the first ones long": (long_first, HEADLINE),
    }


def memory_verdict(timing: Timing, limit: int) -> str:
    if timing.exit_code == REFUSED:
        return f"refused after {timing.seconds:.1f} s: {' '.join(timing.output.split()):.100}"
    if timing.exit_code:
        return f"FAILED with exit code {timing.exit_code}"
    # In another process, because the report may be large and a child's peak memory starts from its parent's.
    modes = subprocess.check_output([sys.executable, "-c", PRINT_MODES, DATA / "out" / "report.json"], text=True)
    return f"{modes.strip()}; {timing.gigabytes / limit:.2f}× the limit"


def memory() -> None:
    for label, (path, config) in memory_cases().items():
        for limit in LIMITS_IN_GB:
            compute = {"compute": {"mode": "auto", "memory_limit": f"{limit}GB"}}
            timing = timed_once(*run_command(path, config | compute))
            show(f"evalreport, {label}, under {limit} GB", timing, memory_verdict(timing, limit))


def accuracy() -> None:
    for name, options in {"2m": {}, "2m_near_0": {"shift": -25}, "2m_near_1": {"shift": 25}}.items():
        path, results = data(name, "binary", 2 * MILLION, **options), []
        for settings in ({}, STREAMING):
            subprocess.run(run_command(path, HEADLINE | settings), check=True, capture_output=True)
            results.append({metric: saved(metric) for metric in ("roc_auc", "average_precision")})
        remarks = []
        for metric, streamed in results[1].items():
            errors = {key: abs(record["value"] - results[0][metric][key]["value"]) for key, record in streamed.items()}
            inside = all(error <= streamed[key]["error_bound"] + 1e-12 for key, error in errors.items())
            remarks.append(
                f"{metric} off by at most {max(errors.values()):.1e}, {'inside' if inside else 'OUTSIDE'} its bound"
            )
        show(f"streamed against exact, {path.name}", None, "; ".join(remarks))


def rendering() -> None:
    from pypdf import PdfReader

    config, path = HEADLINE | {"baseline": "a"}, data("200k", "binary", 200_000)
    ours("200,000 rows to HTML and PDF", path, config, "html,pdf", {"the loop": peer("scikit_learn", path)})
    pages, size = len(PdfReader(DATA / "out" / "report.pdf").pages), (DATA / "out" / "report.html").stat().st_size
    ours("2 million rows to HTML", data("2m", "binary", 2 * MILLION), config, "html")
    larger = (DATA / "out" / "report.html").stat().st_size
    show("size", None, f"{pages} pages; HTML of {size / 1e6:.2f} MB, and {larger / 1e6:.2f} MB at ten times the rows")


def fill_history(runs: int) -> None:
    """With copies of the last run's report, each under an id and a date of its own."""
    shutil.rmtree(DATA / "history", ignore_errors=True)
    text = (DATA / "out" / "report.json").read_text()
    run_id = json.loads(text.split("\n")[3].removeprefix('"run": ').removesuffix(","))["run_id"]
    for number in range(runs):
        (entry := DATA / "history" / f"run-{number}").mkdir(parents=True)
        dated = f'"run_id": "{entry.name}", "time": "{date(2020, 1, 1) + timedelta(number)}'
        (entry / "report.json").write_text(re.sub(f'"run_id": "{run_id}", "time": ".{{10}}', dated, text, count=1))


def history() -> None:
    gates = [{"metric": "roc_auc", "no_worse_than": "previous", "margin": 0.02, "segments": "all"}]
    main = HEADLINE | {"history": "history", "gates": gates}
    cases = {
        "20,000 rows": (data("20k", "binary", 20_000), main),
        "200,000 rows": (data("200k", "binary", 200_000), main),
        "2 million rows": (data("2m", "binary", 2 * MILLION), main),
        "10 million rows": (data("10m", "binary", 10 * MILLION), main),
        "10 million rows, streamed": (data("10m", "binary", 10 * MILLION), main | STREAMING),
    }
    for label, (path, config) in cases.items():
        shutil.rmtree(DATA / "history", ignore_errors=True)
        timings = {}
        for runs in (0, 1, 200):
            if runs:
                fill_history(runs)
            timing = timed(*run_command(path, config), "--run-id", "latest")
            ratios = [f"{timing.seconds / other.seconds:.1f}× the time with {few}" for few, other in timings.items()]
            show(f"evalreport, {label}, {runs} saved runs", timing, "; ".join(ratios))
            timings[runs] = timing


JOBS = {
    job.__name__: job
    for job in (
        headline,
        shapes,
        clusters,
        groups,
        classes,
        csv,
        discovery,
        streaming,
        mistakes,
        small_files,
        memory,
        accuracy,
        rendering,
        history,
    )
}
COMPILE = "import compileall, evalreport; compileall.compile_dir(evalreport.__path__[0], quiet=1)"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}; default: all")
    parser.add_argument("--repeats", type=int, default=repeats)
    parser.add_argument("--python", default=python, help="time the evalreport of this interpreter; default: this one")
    arguments = parser.parse_args()
    repeats, python = arguments.repeats, arguments.python
    subprocess.run([python, "-P", "-c", COMPILE], check=True)  # pip has done the same for the peers
    print("| Run | Seconds | Peak GB | Result |\n|---|---:|---:|---|")
    for name in arguments.jobs or JOBS:
        JOBS[name]()
