"""Writes files so that after a kill, a full disk or a second run at once, each is whole: the old one or the new."""

import errno
import os
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from evalreport.errors import EvalReportError

LOCK = ".evalreport.lock"
LOCK_SECONDS = 600
Content = bytes | Iterable[str]  # text in pieces is written as it comes, and never held whole
_STAGED = ".evalreport-{}.tmp"
_FIXES: dict[int | None, str] = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "Free some space"),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "Give this account write access"),
}


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system lifts the lock when its holder dies, so a killed run blocks no other."""
    from filelock import FileLock, Timeout

    lock = folder / LOCK
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Whoever may write in the folder may take the lock. Version 0.1.0 left one that only its owner can.
        if lock.exists() and not os.access(lock, os.W_OK, effective_ids=os.access in os.supports_effective_ids):
            lock.unlink(missing_ok=True)
        with FileLock(lock, timeout=LOCK_SECONDS, mode=0o666):
            for abandoned in folder.glob(_STAGED.format("*")):
                abandoned.unlink()
            yield
    except Timeout:
        raise EvalReportError(
            f"Another run has been writing to {folder} for {LOCK_SECONDS} s. Wait for it, or stop it."
        ) from None
    except OSError as error:
        fix = _FIXES.get(error.errno, "Check the path")
        raise EvalReportError(
            f"Cannot write to {folder}: {error.strerror or error}. {fix}, or choose another folder."
        ) from None


def replace_files(folder: Path, contents: Mapping[str, Content], stale: Collection[str] = ()) -> None:
    """In a locked folder. All are on disk before the first takes its name, so a failed write changes nothing."""
    staged = {name: folder / _STAGED.format(uuid.uuid4().hex) for name in contents}
    try:
        for name, path in staged.items():
            with path.open("xb") as file:
                file.writelines(_encoded(contents[name]))
                file.flush()
                os.fsync(file.fileno())
        for name in stale:
            (folder / name).unlink()
        for subfolder in {(folder / name).parent for name in stale} - {folder}:
            with suppress(OSError):  # it holds other files
                subfolder.rmdir()
        for name, path in staged.items():
            (folder / name).parent.mkdir(exist_ok=True)
            path.replace(folder / name)
    finally:
        for path in staged.values():
            path.unlink(missing_ok=True)


def _encoded(content: Content) -> Iterable[bytes]:
    return [content] if isinstance(content, bytes) else (piece.encode() for piece in content)
