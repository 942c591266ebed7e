"""A file, a folder or a pattern in; the data files that it names out, from the disk or an object store alike."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO
from urllib.parse import unquote

import xxhash

from evalreport.config import Config
from evalreport.config.sources import Source
from evalreport.errors import InputError
from evalreport.predictions import Fingerprint
from evalreport.storage import Store, is_remote
from evalreport.storage.bucket import Bucket
from evalreport.storage.disk import Disk
from evalreport.storage.entries import WILDCARD, Entry

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_NOT_DATA = (".crc", ".md", ".yaml", ".yml", ".log")


@dataclass(frozen=True)
class DataFile:
    name: str  # as the user would know it
    entry: Entry
    store: Store

    @property
    def address(self) -> str:
        return self.entry.address

    @property
    def is_remote(self) -> bool:
        return isinstance(self.store, Bucket)

    @property
    def hive(self) -> Mapping[str, str | None]:
        pairs = (part.split("=", 1) for part in self.name.split("/")[:-1] if "=" in part)
        return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}

    def blocks(self) -> Iterator[bytes]:
        return self.store.blocks(self.address)

    def open(self) -> IO[bytes]:
        return self.store.open(self.address)

    def start(self, length: int) -> bytes:
        return self.store.start(self.address, min(length, self.entry.size))

    def has_changed(self) -> bool:
        """Since it was listed."""
        now = self.store.entry(self.address)
        return now is None or not now.is_same(self.entry)

    def fingerprint(self) -> Fingerprint:
        if self.is_remote:
            return Fingerprint(self.name, self.entry.size, self.entry.tag and "etag:" + self.entry.tag.strip('"'))
        digest = xxhash.xxh3_128()
        for block in self.blocks():
            digest.update(block)
        return Fingerprint(self.name, self.entry.size, f"xxh3:{digest.hexdigest()}")


def store_of(path: str, source: Source, config: Config) -> Store:
    options = source.storage_options or config.storage_options
    return Bucket.of(path, options) if is_remote(path) else Disk(config.locate("."))


def find_files(path: str, store: Store) -> list[DataFile]:
    """A real name comes before a pattern, since it may hold brackets."""
    if entry := store.entry(path):
        found = {path: entry}
    elif not (found := _data_among(store.below(path), path)) and WILDCARD.search(path):
        pattern = store.spelling(path)
        found = _data_among(store.matching(pattern), os.path.dirname(WILDCARD.split(pattern)[0]))
    if not found:
        raise InputError(store.not_found(path))
    return [DataFile(readable(name), entry, store) for name, entry in found.items()]


def readable(name: str) -> str:
    """A file's name need not be UTF-8, but a report must."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def _data_among(entries: Mapping[str, Entry], folder: str) -> dict[str, Entry]:
    return {name: entry for name, entry in entries.items() if _is_data(name[len(folder) :].lstrip("/"))}


def _is_data(below: str) -> bool:
    """False for Spark's markers and checksums, hidden files and Excel's lock files."""
    hidden = (part.startswith((".", "~$")) or (part.startswith("_") and "=" not in part) for part in below.split("/"))
    return not any(hidden) and not below.endswith(_NOT_DATA)


def refuse_delta_parts(files: Sequence[DataFile]) -> None:
    """A Delta table keeps the files that it has removed, and only its log says which still count."""
    above = {(folder, file.store): file for file in files for folder in file.store.folders_above(file.address)}
    for (folder, store), file in above.items():
        is_partition = file.is_remote and "=" in folder.rpartition("/")[2]  # too many to ask a store about each
        if not is_partition and store.is_delta_table(folder):
            raise InputError(
                f"{file.name} is part of the Delta table {readable(folder)}, whose files include deleted rows. "
                "Give the table's folder as the path, and choose rows with where."
            )
