"""The local disk and object stores, behind the few calls that finding and reading files needs."""

import glob
import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from evalreport.data.read.credentials import s3_access
from evalreport.data.spelling import natural_order
from evalreport.errors import EvalReportError, InputError, did_you_mean, missing_extra

BLOCK = 2**22
WILDCARD = re.compile(r"[*?\[]")
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "az": "azure", "abfs": "azure", "abfss": "azure", "azure": "azure"}
_CLIENT_OPTION = re.compile(r"(?:aws_|google_|azure_)?(allow_.*|.*timeout|proxy_.*|user_agent|http[12]_.*)")
_OUTAGE = re.compile(
    r"(status|code|error)\W+(408|429|5\d\d)\b|sending request|timed out|response body"
    r"|connection (closed|reset|refused)",
    re.IGNORECASE,
)


class Entry(NamedTuple):
    address: str  # an absolute path, or a URL
    size: int
    tag: str | None  # differs once the file is replaced


def is_outage(error: BaseException) -> bool:
    """A failure that may pass, so that a scheduler should try again."""
    return bool(_OUTAGE.search(str(error)))


@dataclass(frozen=True)
class Disk:
    root: Path  # where relative paths start

    def address(self, path: str) -> str:
        """A path may be written the Windows way."""
        as_typed = self.root / os.path.expanduser(path)
        return os.path.abspath(as_typed if os.path.exists(as_typed) else self.root / self.spelling(path))

    def spelling(self, path: str) -> str:
        return os.path.expanduser(path.replace("\\", "/"))

    def entry(self, path: str) -> Entry | None:
        if not os.path.isfile(address := self.address(path)):
            return None
        status = os.stat(address)
        # A copy can keep the size and the time of modification, but not the time of change.
        return Entry(address, status.st_size, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")

    def below(self, folder: str) -> dict[str, Entry]:
        found = glob.glob("**", root_dir=self.address(folder), recursive=True)
        return self._entries([f"{folder.rstrip('/')}/{Path(name).as_posix()}" for name in found])

    def matching(self, pattern: str) -> dict[str, Entry]:
        """The files that match, then those in the folders that match."""
        names = sorted(glob.glob(pattern, root_dir=self.root, recursive=True), key=natural_order)
        folders = [name for name in names if os.path.isdir(self.address(name))]
        return self._entries(names) | {name: entry for folder in folders for name, entry in self.below(folder).items()}

    def _entries(self, names: list[str]) -> dict[str, Entry]:
        """part-2 comes before part-10, which counts when rows are paired in order."""
        return {name: entry for name in sorted(names, key=natural_order) if (entry := self.entry(name))}

    def blocks(self, address: str) -> Iterator[bytes]:
        with open(address, "rb") as file:
            yield from iter(lambda: file.read(BLOCK), b"")

    def open(self, address: str) -> IO[bytes]:
        return open(address, "rb")

    def start(self, address: str, length: int) -> bytes:
        with open(address, "rb") as file:
            return file.read(length)

    def is_delta_table(self, folder: str) -> bool:
        return os.path.isdir(os.path.join(self.address(folder), "_delta_log"))

    def folders_above(self, address: str) -> list[str]:
        return list(map(str, Path(address).resolve().parents))

    def not_found(self, path: str) -> str:
        located = Path(self.address(path))
        if located.is_dir() or WILDCARD.search(path):
            return f"{path} holds no data files. Check the path or pattern."
        siblings = os.listdir(located.parent) if os.path.isdir(located.parent) else []
        hint = did_you_mean(located.name, siblings) or " Paths are relative to the config file."
        return f"There is no file {path} (looked for {located}).{hint}"

    def scan_options(self) -> dict[str, Any]:
        return {"credential_provider": None}


@dataclass(frozen=True)
class Bucket:
    url: str  # up to the bucket's name
    options: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, url: str, options: Mapping[str, str]) -> "Bucket":
        scheme, _, rest = url.partition("://")
        if scheme not in _EXTRAS:
            raise InputError(f"Cannot read {url}: only s3://, gs:// and az:// addresses are supported. Download it.")
        return cls(f"{scheme}://{rest.partition('/')[0]}", tuple((key.lower(), options[key]) for key in options))

    def address(self, path: str) -> str:
        return path

    def spelling(self, path: str) -> str:
        return path

    def entry(self, path: str) -> Entry | None:
        """Asks for the one key, which needs no right to list the bucket."""
        if not self._key(path) or path.endswith("/"):
            return None
        with self._failures(path):
            try:
                found = _client(self).head(self._key(path))
            except Exception as error:
                # Without the right to list, a store also answers "denied" for a key that is not there.
                if isinstance(error, FileNotFoundError) or type(error).__name__ == "PermissionDeniedError":
                    return None
                raise
        return Entry(path, found["size"], found["e_tag"])

    def below(self, folder: str) -> dict[str, Entry]:
        with self._failures(folder):
            found = [item for page in _client(self).list(self._key(folder).rstrip("/") or None) for item in page]
        entries = (Entry(f"{self.url}/{item['path']}", item["size"], item["e_tag"]) for item in found if item["size"])
        return {entry.address: entry for entry in sorted(entries, key=lambda entry: natural_order(entry.address))}

    def matching(self, pattern: str) -> dict[str, Entry]:
        """The files that match, or else those in the folders that match."""
        candidates = self.below(WILDCARD.split(pattern)[0].rpartition("/")[0])
        from wcmatch.glob import GLOBSTAR, globmatch

        wanted = re.sub(r"(?<![^/])\*\*(?=[^/])", "**/*", self._key(pattern))  # as in **.csv
        for shape in (wanted, f"{wanted.rstrip('/')}/**"):
            if names := [name for name in candidates if globmatch(self._key(name), shape, flags=GLOBSTAR)]:
                break
        return {name: candidates[name] for name in names}

    def blocks(self, address: str) -> Iterator[bytes]:
        with self._failures(address):
            yield from map(bytes, _client(self).get(self._key(address)).stream(BLOCK))

    def open(self, address: str) -> IO[bytes]:
        """Fetches only the ranges that are read."""
        import obstore

        with self._failures(address):
            return io.BufferedReader(_Remote(obstore.open_reader(_client(self), self._key(address))))

    def start(self, address: str, length: int) -> bytes:
        with self._failures(address):
            return bytes(_client(self).get_range(self._key(address), start=0, length=length))

    def is_delta_table(self, folder: str) -> bool:
        """A log starts at version 0 until it is cleaned up, and by then it has a checkpoint."""
        names = () if WILDCARD.search(folder) else (f"{0:020}.json", "_last_checkpoint")
        return any(self.entry(f"{folder.rstrip('/')}/_delta_log/{name}") for name in names)

    def folders_above(self, address: str) -> list[str]:
        parts = address.split("/")
        return ["/".join(parts[:end]) for end in range(3, len(parts))]

    def not_found(self, path: str) -> str:
        return f"{path} holds no data files. Check the path or pattern."

    def scan_options(self) -> dict[str, Any]:
        """For Polars and deltalake, which have clients of their own."""
        settings, credentials = self.access()
        return {"storage_options": settings, "credential_provider": credentials}

    def access(self) -> tuple[dict[str, str], Any]:
        settings, credentials = s3_access(self.options) if self.url.startswith("s3") else (dict(self.options), None)
        if any(value.startswith("http://") for value in settings.values()):
            settings = {key: value for key, value in settings.items() if "allow_http" not in key}
            settings["allow_http"] = "true"
        return settings, credentials

    def _key(self, address: str) -> str:
        return address[len(self.url) + 1 :]

    @contextmanager
    def _failures(self, address: str) -> Iterator[None]:
        try:
            yield
        except EvalReportError:
            raise
        except Exception as error:  # a missing key or a refused one is no error of the client's own class
            cause = str(error).partition("\n")[0].rstrip(".")
            if is_outage(error):
                raise EvalReportError(f"Cannot reach {address}: {cause}. Try again later.") from None
            raise InputError(
                f"Cannot read {address}: {cause}. Check the address, storage_options and credentials."
            ) from None


class _Remote(io.RawIOBase):
    """obstore's reader as a file that pyarrow accepts."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return int(self._reader.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        content = bytes(self._reader.read(len(buffer)))
        buffer[: len(content)] = content
        return len(content)


@cache
def _client(bucket: Bucket) -> Any:
    scheme = bucket.url.partition(":")[0]
    try:
        import wcmatch  # noqa: F401
        from obstore.store import from_url
    except ImportError:
        raise missing_extra(f"Reading {scheme}:// addresses", _EXTRAS[scheme]) from None
    settings, credentials = bucket.access()
    # By default one timeout of 30 s covers a whole download. Only silence should end one.
    client = {"timeout": "24h", "read_timeout": "60s"}
    client |= {match[1]: settings.pop(key) for key in list(settings) if (match := _CLIENT_OPTION.fullmatch(key))}
    return from_url(
        bucket.url,
        config=settings,
        client_options=client,
        retry_config={"max_retries": 3},
        credential_provider=credentials and credentials.for_obstore(),
    )


Store = Disk | Bucket
