"""The local disk and object stores, alike for input, outputs and the history."""

import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalreport.storage.bucket import EXTRAS, Bucket, NoSuchObject
from evalreport.storage.disk import Disk
from evalreport.storage.entries import Commit
from evalreport.storage.files import Content

Store = Disk | Bucket
UNREADABLE = (OSError, NoSuchObject)  # a fault of the one file. Any other failure of a store stops the run
_THROUGH_PATHLIB = re.compile(f"^({'|'.join(EXTRAS)}):/(?!/)")  # which drops one of a URL's two slashes


def is_remote(path: str) -> bool:
    return "://" in path


@dataclass(frozen=True)
class Location:
    """A file or a folder in either kind of store."""

    store: Store
    address: str

    @classmethod
    def of(cls, path: str | os.PathLike[str], storage_options: Mapping[str, object] | None = None) -> Self:
        address = _THROUGH_PATHLIB.sub(r"\1://", os.fspath(path))
        if is_remote(address):
            scheme, _, rest = address.partition("://")
            address = f"{scheme}://{'/'.join(filter(None, rest.split('/')))}"  # an empty ${PREFIX} leaves a//b
            return cls(Bucket.of(address, storage_options or {}), address)
        return cls(Disk(Path()), str(Path(os.path.expanduser(address))))

    def __str__(self) -> str:
        return self.address

    def __truediv__(self, name: str) -> "Location":
        return Location(self.store, self.store.child(self.address, name))

    @property
    def name(self) -> str:
        return os.path.basename(self.address)

    @property
    def parent(self) -> "Location":
        return Location(self.store, self.store.parent(self.address))

    @property
    def path_or_url(self) -> Path | str:
        """As users get it."""
        return self.address if isinstance(self.store, Bucket) else Path(self.address)

    def is_folder(self) -> bool:
        return self.store.is_folder(self.address)

    def is_file(self) -> bool:
        return not self.is_folder() and self.size() is not None

    def size(self) -> int | None:
        """None if nothing is there."""
        return self.store.size(self.address)

    def read(self) -> bytes:
        return self.store.read(self.address)

    def start(self, length: int) -> bytes:
        return self.store.start(self.address, length)

    def files(self) -> list["Location"]:
        return [Location(self.store, address) for address in self.store.files_in(self.address)]

    def in_subfolders(self, name: str) -> list["Location"]:
        return [Location(self.store, address) for address in self.store.in_subfolders(self.address, name)]

    def writing(self, contents: Mapping[str, Content]) -> AbstractContextManager[Commit]:
        """Within the block, look at what the folder holds and then commit. The files take their places in order."""
        return self.store.writing(self.address, contents)
