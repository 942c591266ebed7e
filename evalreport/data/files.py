"""Paths, globs, folders and object stores in; a list of files out."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import xxhash

from evalreport.config import Config
from evalreport.config.sources import Source
from evalreport.errors import EvalReportError, InputError, did_you_mean, missing_extra
from evalreport.predictions import Fingerprint

BLOCK = 2**22
_STORE = re.compile(r"(s3a?://[^/]+)/?(.*)")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_NOT_DATA = (".crc", ".md", ".yaml", ".yml", ".log")


@dataclass(frozen=True)
class DataFile:
    name: str  # as the user would know it
    address: str  # an absolute path, or a URL
    size: int
    hive: Mapping[str, str | None] = field(default_factory=dict)
    store: Mapping[str, str] | None = None  # the options of its object store
    tag: str | None = None  # the store's own checksum, or a local file's size and times

    def blocks(self) -> Iterator[bytes]:
        if self.store is None:
            with open(self.address, "rb") as file:
                yield from iter(lambda: file.read(BLOCK), b"")
        else:
            store, key = _open_store(self.address, self.store)
            yield from map(bytes, store.get(key).stream(BLOCK))

    def start(self, length: int) -> bytes:
        if self.store is None:
            with open(self.address, "rb") as file:
                return file.read(length)
        store, key = _open_store(self.address, self.store)
        return bytes(store.get_range(key, start=0, length=min(length, self.size)))

    def has_changed(self) -> bool:
        """Since it was listed."""
        try:
            if self.store is None:
                return _stamp(os.stat(self.address)) != self.tag
            store, key = _open_store(self.address, self.store)
            return bool(store.head(key)["e_tag"] != self.tag)
        except FileNotFoundError:
            return True
        except Exception as error:  # the client's errors share no base class
            cause = str(error).partition("\n")[0]
            raise EvalReportError(f"Cannot tell whether {self.name} changed while it was read: {cause}.") from None

    def fingerprint(self) -> Fingerprint:
        if self.store is not None:
            return Fingerprint(self.name, self.size, self.tag and "etag:" + self.tag.strip('"'))
        digest = xxhash.xxh3_128()
        for block in self.blocks():
            digest.update(block)
        return Fingerprint(self.name, self.size, f"xxh3:{digest.hexdigest()}")


def is_remote(path: str) -> bool:
    return "://" in path


def find_files(source: Source, config: Config) -> list[DataFile]:
    found: dict[str, DataFile] = {}
    for path in source.path or ():
        files = _remote(path, source.storage_options) if is_remote(path) else _local(path, config)
        if not files:
            raise InputError(f"{path} holds no data files. Check the path or pattern.")
        found |= {file.address: file for file in files}  # overlapping patterns must not count a file twice
    return list(found.values())


def _is_data(below: str) -> bool:
    """False for Spark's markers and checksums, hidden files and Excel's lock files."""
    hidden = (part.startswith((".", "~$")) or (part.startswith("_") and "=" not in part) for part in below.split("/"))
    return not any(hidden) and not below.endswith(_NOT_DATA)


def _hive(path: str) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in path.split("/")[:-1] if "=" in part)
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _local(path: str, config: Config) -> list[DataFile]:
    located = config.locate(path)
    if os.path.isfile(located):  # first, because a real name may hold brackets
        named = {path: located}
    elif os.path.isdir(located):
        below = sorted(file.relative_to(located).as_posix() for file in located.rglob("*") if file.is_file())
        named = {f"{path.rstrip('/')}/{name}": located / name for name in below if _is_data(name)}
    elif re.search(r"[*?\[]", path):
        pattern = os.path.expanduser(path.replace("\\", "/"))
        matches = sorted(glob.glob(pattern, root_dir=config.locate("."), recursive=True))
        fixed = len(os.path.dirname(re.split(r"[*?\[]", pattern)[0]))
        named = {name: config.locate(name) for name in matches if _is_data(name[fixed:].lstrip("/"))}
        folders = [name for name, match in named.items() if match.is_dir()]
        files = [_described(name, match) for name, match in named.items() if match.is_file()]
        return files + [file for folder in folders for file in _local(folder, config)]
    else:
        siblings = os.listdir(located.parent) if os.path.isdir(located.parent) else []
        hint = did_you_mean(located.name, siblings) or " Paths are relative to the config file."
        raise InputError(f"There is no file {path} (looked for {located}).{hint}")
    return [_described(name, file) for name, file in named.items()]


def _stamp(status: os.stat_result) -> str:
    """A copy can keep the size and the time of modification, but not the time of change."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _described(name: str, file: Path) -> DataFile:
    status = file.stat()
    return DataFile(name, os.path.abspath(file), status.st_size, _hive(name), tag=_stamp(status))


def _open_store(url: str, options: Mapping[str, str]) -> tuple[Any, str]:
    parts = _STORE.fullmatch(url)
    if not parts:
        raise InputError(f"Cannot read {url}: only s3:// addresses are supported. Download the file first.")
    try:
        from obstore.store import from_url
    except ImportError:
        raise missing_extra("Reading from S3", "s3") from None
    settings = {key.lower(): value for key, value in options.items() if "allow_http" not in key.lower()}
    plain = any(value.startswith("http://") for value in [*options.values(), os.environ.get("AWS_ENDPOINT_URL", "")])
    client = {"allow_http": plain}
    return from_url(parts[1], config=settings, client_options=client, retry_config={"max_retries": 3}), parts[2]


def _remote(url: str, options: Mapping[str, str]) -> list[DataFile]:
    try:
        store, key = _open_store(url, options)
        fixed = re.split(r"[*?\[]", key)[0]
        folder = os.path.dirname(fixed) if fixed != key else key.rstrip("/")
        objects = [item for page in store.list(folder or None) for item in page]
        objects = [item for item in objects if item["size"] and _is_data(item["path"][len(folder) :].lstrip("/"))]
        if fixed != key:
            depth = None if "**" in key else key.count("/")
            objects = [item for item in objects if fnmatch.fnmatchcase(item["path"], key.replace("**/", "*"))]
            objects = [item for item in objects if depth in (None, item["path"].count("/"))]
        elif not objects:
            objects = [store.head(key)]
    except EvalReportError:
        raise
    except FileNotFoundError:
        return []
    except Exception as error:  # the client's errors share no base class
        cause = str(error).splitlines()[0]
        kind = EvalReportError if "sending request" in cause else InputError
        raise kind(f"Cannot list {url}: {cause}. Check the address, storage_options and credentials.") from None
    bucket = url[: len(url) - len(key)].rstrip("/")
    names = {f"{bucket}/{item['path']}": item for item in sorted(objects, key=lambda item: item["path"])}
    return [DataFile(name, name, item["size"], _hive(name), options, item["e_tag"]) for name, item in names.items()]
