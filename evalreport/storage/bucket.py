"""An object store, behind the same calls as the disk."""

import io
import mimetypes
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

from evalreport.errors import EvalReportError, InputError, missing_extra
from evalreport.scratch import scratch_folder
from evalreport.spelling import natural_order
from evalreport.storage import files
from evalreport.storage.credentials import s3_access
from evalreport.storage.entries import BLOCK, WILDCARD, Commit, Entry, Item, Result

EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "az": "azure", "abfs": "azure", "abfss": "azure", "azure": "azure"}
READS_AT_ONCE = 8
UPLOAD_ROUNDS = 3
_CLIENT_OPTION = re.compile(r"(?:aws_|google_|azure_)?(allow_.*|.*timeout|proxy_.*|user_agent|http[12]_.*)")
_OUTAGE = re.compile(
    r"(status|code|error)\W+(408|429|5\d\d)\b|sending request|timed out|response body"
    r"|connection (closed|reset|refused)",
    re.IGNORECASE,
)
_NO_BUCKET = re.compile(r"<Code>(NoSuchBucket|ContainerNotFound)<")


class NoSuchObject(InputError):
    """The store has answered, and said that the key or its bucket is not there."""


def is_outage(error: BaseException) -> bool:
    """A failure that may pass, so that a scheduler should try again."""
    return bool(_OUTAGE.search(str(error)))


@dataclass(frozen=True)
class Bucket:
    url: str  # up to the bucket's name
    options: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, url: str, options: Mapping[str, object]) -> "Bucket":
        scheme, _, rest = url.partition("://")
        if scheme not in EXTRAS:
            raise InputError(
                f"Cannot use {url}: only s3://, gs:// and az:// addresses are supported. Give a local path."
            )
        as_text = {
            key.lower(): str(value).lower() if isinstance(value, bool) else str(value) for key, value in options.items()
        }
        return cls(f"{scheme}://{rest.partition('/')[0]}", tuple(as_text.items()))

    def address(self, path: str) -> str:
        return path

    def spelling(self, path: str) -> str:
        return path

    def entry(self, path: str) -> Entry | None:
        """Asks for the one key, which needs no right to list the bucket. None also if it may not be read."""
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
        entries = (entry for entry in self._listing(folder) if entry.size)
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
            try:
                return bytes(_client(self).get_range(self._key(address), start=0, length=length))
            except Exception as error:
                if not is_outage(error) and self.size(address) == 0:  # an empty object has no range to give
                    return b""
                raise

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

    def child(self, folder: str, name: str) -> str:
        return f"{folder}/{name}"

    def parent(self, address: str) -> str:
        return address.rpartition("/")[0]

    def is_folder(self, address: str) -> bool:
        """A store has no folders, so any address is one that holds no object and is not named like a report."""
        return not address.endswith("/report.json") and self.entry(address) is None

    def size(self, address: str) -> int | None:
        return entry.size if (entry := self.entry(address)) else None

    def read(self, address: str) -> bytes:
        return b"".join(self.blocks(address))

    def files_in(self, folder: str) -> list[str]:
        """Nothing, for an account that may not list the bucket."""
        try:
            return self._at_depth(folder, 1)
        except NoSuchObject:
            raise
        except InputError:
            return []

    def in_subfolders(self, folder: str, name: str) -> list[str]:
        """The files of that name. A listing that is refused is an error, and never an empty folder."""
        return [address for address in self._at_depth(folder, 2) if address.endswith(f"/{name}")]

    def _at_depth(self, folder: str, depth: int) -> list[str]:
        slashes = folder.count("/") + depth
        return sorted(entry.address for entry in self._listing(folder) if entry.address.count("/") == slashes)

    def read_each(self, read: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Several at once, since each request spends most of its time waiting."""
        with ThreadPoolExecutor(READS_AT_ONCE) as pool:
            return list(pool.map(read, items))

    @contextmanager
    def writing(self, folder: str, contents: Mapping[str, files.Content]) -> Iterator[Commit]:
        """The files are finished on the disk first, and stay there if they cannot be stored."""
        with scratch_folder() as scratch:
            files.replace_files(scratch, contents)
            try:
                yield partial(self._upload, folder, scratch, list(contents))
            except EvalReportError as error:
                kept = tempfile.mkdtemp(prefix="evalreport-kept-")
                for path in scratch.iterdir():
                    shutil.move(path, kept)
                raise type(error)(f"{error} The finished report was kept in {kept}.") from None

    def _upload(self, folder: str, source: Path, names: Sequence[str], stale: Iterable[str]) -> None:
        """In order. A store has no lock, so the run whose last file stands makes sure that its others do too."""
        for address in (self.child(folder, name) for name in stale):
            with self._failures(address, "remove"), suppress(FileNotFoundError):
                _client(self).delete(self._key(address))
        for _ in range(UPLOAD_ROUNDS):
            stored = [self._put(self.child(folder, name), source / name) for name in names]
            if not any(map(self._was_replaced, stored[:-1])) or self._was_replaced(stored[-1]):
                return
        raise EvalReportError(f"Another run keeps writing to {folder}. Wait for it, or give each run its own folder.")

    def _put(self, address: str, path: Path) -> Entry:
        """An object appears whole or not at all. With its type, a browser shows it in place of downloading it."""
        attributes = {"Content-Type": mimetypes.guess_type(path)[0] or "application/octet-stream"}
        with self._failures(address, "write"):
            answer = _client(self).put(self._key(address), path, attributes=attributes)
        return Entry(address, path.stat().st_size, answer["e_tag"])

    def _was_replaced(self, stored: Entry) -> bool:
        now = self.entry(stored.address)  # None for an account that may only write
        return now is not None and not now.is_same(stored)

    def _listing(self, folder: str) -> list[Entry]:
        with self._failures(folder):
            found = [item for page in _client(self).list(self._key(folder).rstrip("/") or None) for item in page]
        return [Entry(f"{self.url}/{item['path']}", item["size"], item["e_tag"]) for item in found]

    def access(self) -> tuple[dict[str, str], Any]:
        settings, credentials = s3_access(self.options) if self.url.startswith("s3") else (dict(self.options), None)
        if any(value.startswith("http://") for value in settings.values()):
            settings = {key: value for key, value in settings.items() if "allow_http" not in key}
            settings["allow_http"] = "true"
        return settings, credentials

    def _key(self, address: str) -> str:
        return address[len(self.url) + 1 :]

    @contextmanager
    def _failures(self, address: str, action: str = "read") -> Iterator[None]:
        try:
            yield
        except EvalReportError:
            raise
        except Exception as error:  # a missing key or a refused one is no error of the client's own class
            cause = str(error).partition("\n")[0].rstrip(".")
            if _NO_BUCKET.search(str(error)):
                raise NoSuchObject(f"The bucket {self.url} does not exist. Create it, or check the address.") from None
            is_absent = isinstance(error, FileNotFoundError)
            if is_outage(error) and not is_absent:
                raise EvalReportError(f"Cannot reach {address}: {cause}. Try again later.") from None
            kind = NoSuchObject if is_absent else InputError
            fix = "Check the address, storage_options and credentials."
            raise kind(f"Cannot {action} {address}: {cause}. {fix}") from None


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
        raise missing_extra(f"An address in {scheme}://", EXTRAS[scheme]) from None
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
