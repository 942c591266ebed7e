"""The real MLflow, on SQLite and as a tracking server on loopback."""

import json
import os
import shutil
import threading
from types import SimpleNamespace
from unittest import mock

import pytest

import evalreport
from evalreport.integrations.mlflow import log_report
from tests.integrations.hosts import recipe, tool
from tests.support import binary, command, project, run, value

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def report():
    return run(binary(), score="a")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It never answers a request for which `hangs(path)` is true."""
    from mlflow.server import app
    from werkzeug.serving import make_server

    folder, over = tmp_path_factory.mktemp("server"), threading.Event()
    state = SimpleNamespace(store=f"sqlite:///{folder}/mlflow.db", hangs=lambda path: False)

    def serve(request, respond):
        if state.hangs(request["PATH_INFO"]):
            over.wait()
            respond("503 Service Unavailable", [])
            return []
        return app(request, respond)

    listener = make_server("127.0.0.1", 0, serve, threaded=True)
    state.url = f"http://ann:hunter2@127.0.0.1:{listener.server_port}"
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    stores = {"_MLFLOW_SERVER_FILE_STORE": state.store, "_MLFLOW_SERVER_ARTIFACT_ROOT": str(folder / "artifacts")}
    with mock.patch.dict(os.environ, stores):
        yield state
    over.set()
    listener.shutdown()


@pytest.fixture
def client(server, tmp_path, monkeypatch):
    """Of the server's store, which is also MLflow's current one. No test inherits another's experiment."""
    import mlflow

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mlflow.tracking.fluent._active_experiment_id", None)
    with mock.patch.dict(os.environ, MLFLOW_TRACKING_URI=server.store):
        yield mlflow.MlflowClient()


def artifacts(client, run_id, folder="evalreport"):
    return {file.path.removeprefix(f"{folder}/") for file in client.list_artifacts(run_id, folder)}


def experiment_of(client, run_id):
    return client.get_experiment(client.get_run(run_id).info.experiment_id).name


def test_metrics_parameters_and_files_are_logged(client, tmp_path):
    from ruamel.yaml import YAML

    keys = {"a (v1)": "a _v1_", "a [v1]": "a _v1__2", "模型": "模型", "Größe/модель": "Größe_модель"}
    models = {name: {"score": score} for name, score in zip(keys, "abbb", strict=True)}
    config = project(tmp_path, models=models, **YAML(typ="safe").load(recipe("yaml", "mlflow:")))
    assert command("run", config, "--format", "md").exit_code == 0
    (logged,) = client.search_runs([client.get_experiment_by_name("fraud").experiment_id])
    report = evalreport.Report.load(tmp_path / "report")
    for name, key in keys.items():
        assert logged.data.metrics[f"test/{key}/roc_auc"] == value(report, "roc_auc", model=name)
    assert (logged.info.status, logged.data.params["evalreport.label"]) == ("FINISHED", "y")
    assert [logged.data.tags[f"evalreport.{key}"] for key in ("action", "action_model")] == ["choose", "a (v1)"]
    assert artifacts(client, logged.info.run_id) == {"summary.md", "report.json"}


def test_the_experiment_is_the_hosts(client, report):
    import mlflow

    def chosen(**options):
        return experiment_of(client, log_report(report, [], **options))

    assert chosen() == "evalreport"
    os.environ["MLFLOW_EXPERIMENT_ID"] = client.create_experiment("by id")
    assert chosen() == "by id"
    os.environ["MLFLOW_EXPERIMENT_NAME"] = "by name"
    assert chosen() == "by name"
    mlflow.set_experiment("by call")
    assert chosen() == "by call"
    assert chosen(experiment="by argument") == "by argument"


def test_an_experiment_set_in_one_store_is_not_taken_by_its_id_in_another(client, server, report, tmp_path):
    import mlflow

    shutil.copy(server.store.removeprefix("sqlite:///"), "other.db")  # quicker than making the tables
    store = f"sqlite:///{tmp_path}/other.db"
    other = mlflow.MlflowClient(store)
    assert mlflow.set_experiment("ours").experiment_id == other.create_experiment("someone else's")
    assert experiment_of(other, log_report(report, [], tracking_uri=store)) == "ours"


def test_a_failed_upload_ends_our_run_and_leaves_the_hosts_open(client, report, tmp_path):
    import mlflow

    with pytest.raises(evalreport.EvalReportError, match=r"Could not log to MLflow.*gone\.html"):
        log_report(report, [tmp_path / "gone.html"], experiment="failing")
    (ours,) = client.search_runs([client.get_experiment_by_name("failing").experiment_id])
    assert ours.info.status == "FAILED" and ours.info.end_time
    with mlflow.start_run() as active:
        assert log_report(report, []) == active.info.run_id
        with pytest.raises(evalreport.EvalReportError):
            log_report(report, [tmp_path / "gone.html"])
        assert client.get_run(active.info.run_id).info.status == "RUNNING"


def test_charts_keep_their_folder_and_rows_stay_behind(client, report, tmp_path):
    out = tmp_path / "charts"  # an output folder may have that name too
    (out / "charts").mkdir(parents=True)
    files = [out / "charts/roc.svg", out / "mistakes.csv", out / "report.json"]
    for file in files:
        file.write_text("text")
    run_id = log_report(report, map(str, files))
    assert artifacts(client, run_id) == {"charts", "report.json"}
    assert artifacts(client, run_id, "evalreport/charts") == {"roc.svg"}


def test_stored_files_become_a_tag_and_the_report_is_made_again(client, report):
    run_id = log_report(report, [f"s3://ann:hunter2@bucket/week 1/{name}" for name in ("charts/a.svg", "report.json")])
    assert artifacts(client, run_id) == {"report.html", "report.json"}
    tagged = client.get_run(run_id).data.tags["evalreport.folder"]
    assert "hunter2" not in tagged and tagged.endswith("bucket/week 1")


def test_a_server_that_hangs_is_given_up_within_a_minute(client, server, report, monkeypatch):
    """The waits are counted and not sat through."""
    import urllib3

    waits, send = [], urllib3.HTTPConnectionPool._make_request

    def impatiently(pool, connection, method, url, *, timeout, **options):
        if not server.hangs(url):
            return send(pool, connection, method, url, timeout=timeout, **options)
        waits.append(timeout.read_timeout)
        return send(pool, connection, method, url, timeout=urllib3.Timeout(0.1), **options)

    monkeypatch.setattr(urllib3.HTTPConnectionPool, "_make_request", impatiently)
    monkeypatch.setattr(urllib3.Retry, "sleep", lambda retry, response=None: waits.append(retry.get_backoff_time()))
    before = dict(os.environ)
    from_the_start, once_the_run_exists = (lambda path: True), (lambda path: "log-batch" in path or "update" in path)
    for hangs in (from_the_start, once_the_run_exists):
        monkeypatch.setattr(server, "hangs", hangs)
        waits.clear()
        with pytest.raises(evalreport.EvalReportError, match="timed out") as failure:
            log_report(report, [], tracking_uri=server.url)
        assert 30 < sum(waits) < 55 and "hunter2" not in str(failure.value) and dict(os.environ) == before


def test_the_report_is_written_though_the_tracking_server_is_down(tmp_path, free_port):
    config = project(tmp_path, mlflow={"tracking_uri": f"http://ann:hunter2@127.0.0.1:{free_port}"})
    result = command("run", config, "--format", "json")
    assert result.exit_code == 0 and "Could not log to MLflow" in result.stderr and "hunter2" not in result.stderr
    assert "hunter2" not in (tmp_path / "report/report.json").read_text()


def test_a_tracking_servers_password_is_not_printed(client, server, tmp_path):
    config = project(tmp_path, mlflow={"tracking_uri": server.url, "experiment": "served"})
    result = tool("evalreport", "run", config, "--format", "json", "--quiet", folder=tmp_path)
    assert (result.returncode, result.stdout) == (0, "") and "hunter2" not in result.stderr
    (logged,) = client.search_runs([client.get_experiment_by_name("served").experiment_id])
    assert logged.info.status == "FINISHED" and artifacts(client, logged.info.run_id) == {"report.json"}


def test_json_logs_stay_json_while_mlflow_makes_its_tables(tmp_path):
    import mlflow

    store = f"sqlite:///{tmp_path}/new.db"
    config = project(tmp_path, threshold=0.5, mlflow={"tracking_uri": store})
    result = tool("evalreport", "run", config, "--format", "json", "--log-format", "json", folder=tmp_path)
    assert {json.loads(line)["event"] for line in result.stderr.splitlines()} == {"progress"}
    client = mlflow.MlflowClient(store)
    (logged,) = client.search_runs([client.get_experiment_by_name("evalreport").experiment_id])
    assert (result.returncode, logged.info.status) == (0, "FINISHED")
