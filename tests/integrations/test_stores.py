"""Object stores: S3's patterns, credentials and outages, and the same code for Google Cloud and Azure."""

import base64
import io
import json
import threading
import time

import polars as pl
import pytest

import evalreport
from evalreport import InputError
from evalreport.storage import credentials
from tests.integrations.stand_in import StandIn
from tests.support import assert_same, binary, command, project, run

pytestmark = pytest.mark.extras
TABLE, CONFIG = binary(200), {"label": "y", "score": "a", "segments": ["g"]}
CSV = TABLE.write_csv().encode()


def parquet(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture
def store():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def source(store, path, scheme="s3", **more):
    account = {
        "gcs_base_url": store.url,
        "disable_oauth": True,
        "client_email": "",
        "private_key": "",
        "private_key_id": "",
    }
    options = {
        "s3": {"aws_endpoint_url": store.url, "aws_region": "us-east-1"},
        "gs": {"service_account_key": json.dumps(account), "allow_http": "true"},
        "az": {"account_name": "ann", "account_key": base64.b64encode(b"testing").decode(), "endpoint": store.url},
    }
    return {"path": f"{scheme}://scores/{path}", "storage_options": options[scheme] | more}


def read(dataset, **config):
    return evalreport.evaluate({"datasets": {"test": dataset}} | CONFIG | config)


def names(report):
    return [found.source.partition("scores/")[2] for found in report.run.datasets[0].fingerprints]


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
def test_each_kind_of_store(scheme, store):
    store.objects = {"p.csv": CSV, "hive/_SUCCESS": b"done"}
    store.objects |= {f"hive/g={g}/part.parquet": parquet(rows.drop("g")) for (g,), rows in TABLE.group_by("g")}
    for path, mode in [("p.csv", "exact"), ("hive", "streaming"), ("hive/*/*.parquet", "exact")]:
        assert_same(read(source(store, path, scheme), compute={"mode": mode}), run(TABLE, **CONFIG))


FILES = ["r1.csv", "r[1].csv", "w/a/latest.csv", "w/a/test.csv", "w/a/b/test.csv", "w/test.csv", "w2/test.csv"]


@pytest.mark.parametrize(
    "pattern", ["w/**/test.csv", "r[1].csv", "r[0-9].csv", "w/*/test.csv", "w/*.csv", "w", "w?", "w/a/"]
)
def test_a_pattern_means_the_same_as_on_the_disk(pattern, store, tmp_path):
    store.objects = dict.fromkeys(FILES, CSV)
    for name in FILES:
        (path := tmp_path / "scores" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(CSV)
    found = names(read(source(store, pattern)))
    assert found == names(read(f"{tmp_path}/scores/{pattern}"))
    assert {"w/**/test.csv": ["w/a/b/test.csv", "w/a/test.csv", "w/test.csv"], "r[1].csv": ["r[1].csv"]}.get(
        pattern, found
    ) == found


def test_one_key_needs_no_right_to_list(store):
    store.objects, store.may_list = {"a/p.csv": CSV, "a/p.parquet": parquet(TABLE)}, False
    for name in store.objects:
        assert names(read(source(store, name))) == [name]
    with pytest.raises(InputError, match=r"Cannot read s3://scores/a/\*?.*credentials"):
        read(source(store, "a/*.csv"))


def test_the_order_of_a_remote_categorical(store):
    frame = TABLE.to_pandas().astype({"g": "category"})
    frame["g"] = frame["g"].cat.reorder_categories(["z", "x", "y"], ordered=True)
    store.objects = {"p.parquet": frame.to_parquet()}
    assert read(source(store, "p.parquet")).groups["group"].to_list()[1:] == ["z", "x", "y"]


@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
def test_a_profile_signs_with_its_own_keys_alone(name, store, tmp_path, monkeypatch):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws" / "credentials").write_text(
        "[other]\naws_access_key_id = OTHER\naws_secret_access_key = x\naws_session_token = other-token\n"
        "[work]\naws_access_key_id = WORK\naws_secret_access_key = y\n"
    )
    (tmp_path / ".aws" / "config").write_text(f"[profile work]\nregion = eu-north-1\nendpoint_url = {store.url}\n")
    for variable in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(variable)
    monkeypatch.setenv("HOME", str(tmp_path))
    credentials._session.cache_clear()
    store.objects = {"p.csv": CSV, "p.parquet": parquet(TABLE)}
    read(source(store, name) | {"storage_options": {"profile": "work", "aws_endpoint_url": store.url}})
    assert all("WORK/" in sent["Authorization"] and "/eu-north-1/" in sent["Authorization"] for sent in store.requests)
    assert store.requests and not any(sent["x-amz-security-token"] for sent in store.requests)
    with pytest.raises(InputError, match="profile"):
        read(source(store, name, profile="gone"))


def test_an_sso_profile_without_a_login_says_so(store, tmp_path, monkeypatch):
    settings = ["start_url = http://127.0.0.1/start", "region = us-east-1", "account_id = 1", "role_name = reader"]
    (tmp_path / "config").write_text("[profile sso]\n" + "".join(f"sso_{line}\n" for line in settings))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", store.url)
    with pytest.raises(InputError, match="aws sso login"):
        read(source(store, "p.csv", profile="sso"))


def test_only_silence_ends_a_download(store, tmp_path):
    store.objects, store.pause = {"p.csv": CSV}, 0.2
    assert names(read(source(store, "p.csv", read_timeout="1500ms"))) == ["p.csv"]
    store.is_down = lambda request: time.sleep(0.3)
    stalled = source(store, "p.csv", read_timeout="50ms")
    assert command("run", project(tmp_path, datasets={"test": stalled})).exit_code == 1


@pytest.mark.parametrize(
    ("name", "is_down"),
    [
        ("p.csv", lambda request: True),
        ("p.csv", lambda request: request.command == "GET" and not request.headers["Range"]),
        ("*.csv", lambda request: "list-type" in request.path),
        ("p.parquet", lambda request: "polars" in request.headers["User-Agent"]),
    ],
)
def test_an_outage_exits_1(name, is_down, store, tmp_path):
    store.objects, store.is_down = {"p.csv": CSV, "p.parquet": parquet(TABLE)}, is_down
    result = command("run", project(tmp_path, datasets={"test": source(store, name)}))
    assert result.exit_code == 1 and "Try again later" in result.stderr


def test_a_remote_delta_table_is_never_loose_parquet(store, tmp_path):
    from deltalake import write_deltalake

    for frame in (TABLE.with_columns(y=1 - pl.col("y")), TABLE):
        write_deltalake(tmp_path, frame.to_arrow(), mode="overwrite", partition_by=["g"])
    store.objects = {f"lake/t/{file.relative_to(tmp_path)}": file.read_bytes() for file in tmp_path.rglob("*.*")}
    for mode in ("exact", "streaming"):
        assert_same(read(source(store, "lake/t"), compute={"mode": mode}), run(TABLE, **CONFIG))
    for path in ("lake", "lake/t/*/*.parquet", "lake/t/g=x", "lake/*"):
        with pytest.raises(InputError, match="part of the Delta table s3://scores/lake/t,"):
            read(source(store, path))
