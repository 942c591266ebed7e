"""The local disk, behind the few calls that finding, reading and writing files needs."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from evalreport.errors import did_you_mean
from evalreport.spelling import natural_order
from evalreport.storage import files
from evalreport.storage.entries import BLOCK, WILDCARD, Commit, Entry, Item, Result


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

    def child(self, folder: str, name: str) -> str:
        return str(Path(folder, name))

    def parent(self, address: str) -> str:
        return str(Path(address).parent)

    def is_folder(self, address: str) -> bool:
        return os.path.isdir(address)

    def size(self, address: str) -> int | None:
        return os.path.getsize(address) if Path(address).exists() else None

    def read(self, address: str) -> bytes:
        return Path(address).read_bytes()

    def files_in(self, folder: str) -> list[str]:
        return sorted(str(path) for path in Path(folder).glob("*") if path.is_file())

    def in_subfolders(self, folder: str, name: str) -> list[str]:
        """The files of that name. Not by a glob, which would pass over a subfolder that this account may not open."""
        found = []
        for subfolder in sorted(Path(folder).iterdir()) if Path(folder).is_dir() else []:
            try:
                (subfolder / name).stat()
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                pass
            found.append(str(subfolder / name))
        return found

    def read_each(self, read: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return list(map(read, items))

    @contextmanager
    def writing(self, folder: str, contents: Mapping[str, files.Content]) -> Iterator[Commit]:
        """Two runs take turns."""
        with files.locked(Path(folder)):
            yield partial(files.replace_files, Path(folder), contents)
