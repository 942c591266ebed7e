"""Every snippet of the docs runs, their links lead somewhere, and the reference pages are current.

A page's snippets run in order, in one folder and one Python namespace:

- `yaml` is a config, and `evalreport run` must pass on it. `BASE` supplies the keys that a fragment leaves out.
- `python` is executed, and `sh` goes to bash. A line that is meant to fail says so in its comment, as in `# exits 3`.
- A first line such as `# weekly.yaml` saves the snippet under that name. If a later one names the file, that runs it.
- `text` is what the snippet before it prints, or some lines of that.

Any other snippet fails, unless `CLAIMED` names the test that runs it.
"""

import json
import os
import re
import runpy
import subprocess
import sys
import textwrap
from datetime import date
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
from ruamel.yaml import YAML
from sklearn.metrics import precision_recall_curve

from tests.integrations.loopback_s3 import loopback_s3
from tests.support import ROOT, binary, command, project

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_S3 = [ROOT / "README.md", ROOT / "docs/object-stores.md"]
BASE = {"datasets": "{test: predictions.csv}", "label": "churned", "score": "p_churn"}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
# These lines build the environment in which the tests already run.
SETUP = re.compile(r"^(pipx? install |source \.venv/|bash scripts/(example|test)\b).*", re.MULTILINE)

# By page, language and a piece of the snippet's text.
CLAIMED = {
    ("architecture", "csv", ""): "test_the_tour_prints_real_tables",
    ("architecture", "text", ""): "test_the_tour_prints_real_tables",
    ("architecture", "python", "Metric("): "test_the_example_metrics_give_the_values_that_their_page_states",
    ("monitoring", "sh", "configs/weekly/play.py"): "test_the_weekly_example_tells_the_story_of_its_docs",
    ("pipelines", "cron", ""): "test_the_cron_line_runs",
    ("pipelines", "yaml", "runs-on:"): "test_the_github_job_runs",
    ("pipelines", "yaml", "script:"): "test_the_gitlab_and_jenkins_jobs_write_the_file_that_they_publish",
    ("pipelines", "groovy", ""): "test_the_gitlab_and_jenkins_jobs_write_the_file_that_they_publish",
    ("pipelines", "python", "EvalReportOperator"): (
        "test_airflow_runs_the_recipe_with_and_without_a_date_and_does_not_retry_a_failed_gate"
    ),
    ("pipelines", "yaml", "mlflow:"): "test_metrics_parameters_and_files_are_logged",
    ("pipelines", "yaml", "stages:"): "test_dvc_keeps_an_experiment_whose_gate_failed",
    ("pipelines", "sh", "dvc exp run"): "test_dvc_keeps_an_experiment_whose_gate_failed",
    ("performance", "python", "__main__"): "test_the_documented_script_starts_its_own_cluster_and_needs_its_guard",
    ("validation", "sh", "configs/credit/"): "test_the_credit_example_gives_what_its_page_and_its_opinion_say",
}


class Snippet(NamedTuple):
    page: str
    language: str
    code: str

    def fits(self, page, language, piece):
        return (self.page, self.language) == (page, language) and piece in self.code


def snippets(page):
    text = page.read_text(encoding="utf-8")
    assert "```" not in FENCE.sub("", text), "a fence is not closed, or has more than a language after it"
    return [Snippet(page.stem, language, textwrap.dedent(code)) for language, code in FENCE.findall(text)]


def matching(*claim):
    return [snippet.code for page in PAGES for snippet in snippets(page) if snippet.fits(*claim)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With the files that the pages take for given."""
    monkeypatch.chdir(tmp_path)
    frame = binary(200).select(
        customer=pl.int_range(200), churned="y", p_churn="a", p_old="b", region="g", plan="h", spend=pl.col("w") * 300
    )
    frame = frame.with_columns(flagged=pl.col("p_old") > 0.5, risk=pl.col("p_old") * 900, scored_on=date(2026, 3, 1))
    frame = frame.with_columns(example=pl.col("customer") // 2, sampling_weight=100 - 99 * pl.col("churned"))
    frame = frame.with_columns(
        points=600 - 200 * pl.col("p_old"), grade=pl.col("region").replace(list("xyz"), list("ABC"))
    )
    frame = frame.with_columns(is_fraud="churned", p_fraud="p_churn", channel="plan")
    Path("weeks").mkdir()
    for name in ("predictions", "validation", "vendor_test", "folds", "weeks/2026-W01", "weeks/2026-W02"):
        frame.write_csv(f"{name}.csv")
    Path("opinion.md").write_text("Fit for use.")
    return tmp_path


def run_shell(script, **variables):
    script = re.sub(r"^(.+?) +#.*\bexits (\d).*", r"code=0; \1 || code=$?; test $code = \2", script, flags=re.MULTILINE)
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    bash = ["bash", "-e", "-o", "pipefail", "-c", SETUP.sub("", script)]
    done = subprocess.run(bash, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, script + done.stdout + done.stderr
    return done.stdout


def run_config(text):
    given = {"score" if key in ("models", "scores", "prediction") else key for key in YAML().load(text)}
    Path("snippet.yaml").write_text(text + "".join(f"{key}: {BASE[key]}\n" for key in BASE if key not in given))
    result = command("run", "snippet.yaml", "--format", "md")
    assert result.exit_code == 0, text + result.output
    return result.stdout


def run_page(page, capsys, served="sqlite"):
    found, namespace, printed = snippets(page), {"__name__": "__main__"}, ""
    for position, snippet in enumerate(found):
        _, language, code = snippet
        if any(snippet.fits(*claim) for claim in CLAIMED):
            continue
        needs_a_server = re.search(rf"\b(?!{served})\w+://", SETUP.sub("", code))
        assert language in ("yaml", "python", "sh", "text") and not needs_a_server, f"Nothing runs this:\n{code}"
        if named := re.match(r"# ([\w-]+\.\w+)\n", code):
            Path(named[1]).write_text(code)
            if any(named[1] in later.code.removeprefix(named[0]) for later in found[position + 1 :]):
                continue
        if language == "yaml":
            printed = run_config(code)
        elif language == "sh":
            printed = run_shell(code)
        elif language == "python":
            exec(code, namespace)
            printed = capsys.readouterr().out
        else:
            assert all(line.strip() in printed for line in code.splitlines()), f"It prints:\n{printed}"


@pytest.mark.parametrize("page", [page for page in PAGES if page not in WITH_S3], ids=lambda page: page.stem)
def test_snippets_run(page, folder, capsys):
    run_page(page, capsys)


@pytest.mark.extras
@pytest.mark.parametrize("page", WITH_S3, ids=lambda page: page.stem)
def test_snippets_run_against_s3(page, folder, capsys, monkeypatch):
    with loopback_s3() as s3:
        monkeypatch.setenv("AWS_ENDPOINT_URL", s3.url)
        run_page(page, capsys, served="sqlite|s3")
        assert s3.stored("churn/history")


@pytest.mark.parametrize(
    "fence",
    ["toml\nkey = 1", "\nno language", "yaml\nhistory: s3://bucket/runs", "yaml\nlable: y", "text\nnever printed",
     "sh\nfalse\ntrue", "sh\ntrue  # exits 3", "python\nassert False", "yaml\n# unused.yaml\nlable: y"],
)  # fmt: skip
def test_a_snippet_fails_if_it_is_wrong_or_nothing_runs_it(fence, folder, capsys):
    (folder / "page.md").write_text(f"```{fence}\n```\n")
    with pytest.raises(AssertionError):
        run_page(folder / "page.md", capsys)


def test_each_claim_names_a_snippet_and_a_test():
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    for claim, test in CLAIMED.items():
        assert matching(*claim) and f"\ndef {test}(" in tests, claim


def test_the_cron_line_runs(folder):
    project(folder, output={"formats": ["json"]})
    (line,) = matching("pipelines", "cron", "")
    run_shell(re.sub(r"/opt/evalreport/bin/|/srv/fraud/|\\(?=%)", "", line.split(maxsplit=5)[5]))
    assert re.fullmatch(r"\d{4}-W\d\d", json.loads((folder / "report/report.json").read_text())["run"]["run_id"])


def test_the_github_job_runs(folder):
    project(folder)
    (workflow,) = matching("pipelines", "yaml", "runs-on:")
    steps = YAML().load(workflow)["jobs"]["evaluate"]["steps"]
    run_shell("\n".join(step.get("run", "") for step in steps), GITHUB_STEP_SUMMARY="job.md")
    assert (folder / "job.md").read_text() == (folder / "report/summary.md").read_text()


def test_the_gitlab_and_jenkins_jobs_write_the_file_that_they_publish(folder):
    project(folder)
    (gitlab,), (jenkins,) = matching("pipelines", "yaml", "script:"), matching("pipelines", "groovy", "")
    job = YAML().load(gitlab)["evaluate"]
    line, published = job["script"], job["artifacts"]["reports"]["junit"]
    assert f"sh '{line}'" in jenkins and f"junit '{published}'" in jenkins
    run_shell(line)
    assert "<testsuite" in (folder / published).read_text()


# The config's keys are made when it is imported, so the records are added first, in a process of their own.
WITH_EXAMPLE_METRICS = """
import math, sys
from evalreport.metrics import CATALOGUE, PER_CLASS, counts, curves, metric

def add(name, *fields, **keywords):
    PER_CLASS[name] = CATALOGUE[name] = metric.Metric(name, *fields, **keywords)

for code in sys.argv[1:]:
    exec(code, vars(curves) | vars(counts) | {"Metric": add, "Setting": metric.Setting, "math": math})
from evalreport.cli.commands import app
app(["run", "config.yaml", "--format", "json"])
"""


def test_the_example_metrics_give_the_values_that_their_page_states(folder):
    frame = binary()
    project(folder, frame, models={"a": {"score": "a"}}, threshold=0.5)
    subprocess.run([sys.executable, "-c", WITH_EXAMPLE_METRICS, *matching("architecture", "python", "")], check=True)
    values = {row["metric"]: row["value"] for row in json.loads(Path("report/report.json").read_text())["metrics"]}
    precision, recall, _ = precision_recall_curve(frame["y"], frame["a"])
    assert values["alarms_per_catch"] == pytest.approx(values["fp"] / values["tp"])
    assert values["precision_at_recall"] == pytest.approx(precision[recall >= 0.8].max())


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_reference_pages_are_current():
    for name, page in runpy.run_path(str(ROOT / "scripts/write_reference.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text() == page(), "run scripts/write_reference.py"
