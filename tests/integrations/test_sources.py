"""PostgreSQL, Delta and S3, each the real thing on loopback."""

import getpass
import gzip
import io
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

import evalreport
from evalreport.data.read.delta import open_delta
from evalreport.storage.disk import Disk
from tests.support import assert_same, binary, command, project, run, value

pytestmark = pytest.mark.extras
TABLE, CONFIG = binary(200), {"label": "y", "score": "a", "segments": ["g"]}
PASSWORD = "s3cr3t-word"


def read(source, **config):
    return evalreport.evaluate({"datasets": {"test": source}} | CONFIG | config)


@pytest.fixture
def postgres(free_port):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if getpass.getuser() == "root" else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            subprocess.run(
                [programs / program, "-D", "data", *arguments],
                cwd=folder,
                user=user,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        call("initdb", "-U", "ann", "--pwfile=password", "-A", "scram-sha-256", "--no-sync")
        call("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {free_port} -k {folder} -N 10", "start")
        yield f"postgresql://ann:{PASSWORD}@127.0.0.1:{free_port}/postgres"
        call("pg_ctl", "-m", "immediate", "stop")


def test_postgresql(postgres, tmp_path):
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(postgres) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("scores", TABLE.select("y", "a", "g").to_pandas())
        connection.commit()
    report = read({"uri": postgres, "query": "select y = 1 as y, a::text::numeric as a, g from scores;"})
    assert_same(report, run(TABLE, **CONFIG))
    assert not any(PASSWORD.encode() in path.read_bytes() for path in report.write(tmp_path, "html,csv,md"))
    faults = [
        (postgres, "select nothing from scores", "nothing"),
        (postgres.replace("word", "wort"), "select 1", "authentication failed"),
    ]
    for uri, query, says in [*faults, (postgres, "delete from scores returning *", "read-only")]:
        result = command("run", project(tmp_path, datasets={"test": {"uri": uri, "query": query}}))
        assert result.exit_code == 2 and says in result.stderr and "s3cr3t" not in result.stderr


@pytest.mark.parametrize(
    "ending", ["", " -- last week", "; -- it's done\n", " /* a; */ ;;\n-- end", " where ';--' <> ''"]
)
def test_postgresql_types_and_endings(ending, postgres):
    query = (
        "select n % 2 as y, n / 10.0 as a, 1.5::money as w, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid as g, "
        "interval '1 day' as wait, timestamptz '2026-01-31 23:30-08' as at from generate_series(1, 4) as n"
    )
    source = {"uri": f"{postgres}?options=-c%20TimeZone%3DAmerica/Los_Angeles", "query": query + ending}
    report = read(source, weight="w", threshold=0.1, segments=["g", "wait", {"column": "at", "every": "month"}])
    assert report.groups["group"].to_list()[1:] == ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "1 day", "2026-01"]
    assert value(report, "tp") == 3


def test_a_busy_or_stopping_postgresql_exits_1(postgres, tmp_path):
    from adbc_driver_postgresql import dbapi

    def run_query(uri, query):
        return command("run", project(tmp_path, datasets={"test": {"uri": uri, "query": query}}))

    stopped = run_query(postgres, "select pg_terminate_backend(pg_backend_pid()), pg_sleep(1)")
    slow = run_query(f"{postgres}?options=-c%20statement_timeout%3D200", "select pg_sleep(5)::text")
    with ExitStack() as taken:
        with suppress(dbapi.Error):
            while True:
                taken.enter_context(dbapi.connect(postgres))
        full = run_query(postgres, "select 1")
    assert [result.exit_code for result in (stopped, slow, full)] == [1, 1, 1]
    assert "too many clients" in full.stderr
    assert run_query(postgres, "select 1 / (n - 1) as y from generate_series(1, 2) as n").exit_code == 2


@pytest.mark.parametrize("path", ["t/*/*.parquet", "t/**", "t/g=x", ".", "*", "link"])
def test_a_delta_table_is_never_read_as_loose_parquet(path, tmp_path):
    from deltalake import write_deltalake

    write_deltalake(tmp_path / "lake" / "t", TABLE.to_arrow(), partition_by=["g"])
    if path == "link":
        (tmp_path / "lake" / "link").symlink_to(next(tmp_path.rglob("*.parquet")))
    with pytest.raises(evalreport.InputError, match=r"part of the Delta table .*lake/t,"):
        read(f"{tmp_path}/lake/{path}")


@pytest.mark.parametrize("mode", ["exact", "streaming"])
def test_a_delta_table_is_read_at_its_latest_version(mode, tmp_path):
    from deltalake import write_deltalake

    for frame in (binary(50, seed=9), TABLE):
        write_deltalake(tmp_path, frame.to_arrow(), mode="overwrite", partition_by=["g"])
    report = read(tmp_path, compute={"mode": mode})
    assert_same(report, run(TABLE, **CONFIG))
    assert report.run.datasets[0].fingerprints[0].digest.endswith("@1")


def test_a_delta_table_keeps_its_version_on_the_way_to_a_worker(tmp_path):
    import cloudpickle
    from deltalake import write_deltalake

    write_deltalake(tmp_path, TABLE.to_arrow())
    sent = cloudpickle.dumps(open_delta(".", Disk(tmp_path)).pieces(None)[0])
    write_deltalake(tmp_path, binary(200, seed=9).to_arrow(), mode="overwrite")
    assert cloudpickle.loads(sent).read({0: "anything"})["y"].equals(TABLE["y"])


def test_s3(free_port, tmp_path, monkeypatch):
    import boto3
    from moto.server import ThreadedMotoServer

    server, endpoint = ThreadedMotoServer("127.0.0.1", free_port, verbose=False), f"http://127.0.0.1:{free_port}"
    server.start()
    try:
        options = {"aws_access_key_id": "testing", "aws_secret_access_key": PASSWORD, "aws_region": "us-east-1"}
        options |= {"aws_endpoint_url": endpoint, "aws_allow_http": "true"}
        client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1")
        client.create_bucket(Bucket="scores")
        client.put_object(Bucket="scores", Key="week/p.csv.gz", Body=gzip.compress(TABLE.write_csv().encode()))
        client.put_object(Bucket="scores", Key="hive/_SUCCESS", Body=b"done")
        for (group,), rows in TABLE.group_by("g"):
            rows.drop("g").write_parquet(file := io.BytesIO())
            client.put_object(Bucket="scores", Key=f"hive/g={group}/part.parquet", Body=file.getvalue())
        for path in ("week/p.csv.gz", "hive", "hive/*/*.parquet"):
            report = read({"path": f"s3://scores/{path}", "storage_options": options})
            assert_same(report, run(TABLE, **CONFIG))
            assert PASSWORD not in report.to_json()
        result = command(
            "run", project(tmp_path, datasets={"test": {"path": "s3://scores/none.csv", "storage_options": options}})
        )
        assert result.exit_code == 2 and "none.csv" in result.stderr and PASSWORD not in result.stderr

        def replace_a_part(message, done=None, total=None):
            if message == "Counting outcomes":
                TABLE.filter(g="x").drop("g").reverse().write_parquet(file := io.BytesIO())
                client.put_object(Bucket="scores", Key="hive/g=x/part.parquet", Body=file.getvalue())

        monkeypatch.setattr("evalreport.progress.step", replace_a_part)
        with pytest.raises(evalreport.EvalReportError, match="changed while it was being read"):
            read({"path": "s3://scores/hive", "storage_options": options}, compute={"mode": "streaming"})
    finally:
        server.stop()
