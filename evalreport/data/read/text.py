"""Compressed or differently encoded text in; a plain UTF-8 file out."""

import codecs
import mmap
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evalreport.data.read.files import DataFile
from evalreport.encoding import Undecodable, decoded, detect_encoding, is_wide
from evalreport.errors import EvalReportError, InputError, Notice
from evalreport.storage.entries import BLOCK

MOST_EXPANSION = 500  # times the compressed size
ALWAYS_ALLOWED = 2**28  # bytes, whatever the ratio
SCAN_BYTES = 2**18  # small enough to stay in the processor's cache
_XZ, _PZSTD = b"\xfd7zXZ\0", b"\x50\x2a\x4d\x18"


@dataclass(frozen=True)
class Census:
    lines: int
    quotes: int
    longest_line: int  # in bytes, at most


@dataclass(frozen=True)
class Text:
    name: str
    path: Path
    notices: tuple[Notice, ...] = ()

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def read(self, start: int, end: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.read(end - start)

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        end = self.size if end is None else end
        with self.path.open("rb") as file:
            file.seek(start)
            yield from (file.read(min(SCAN_BYTES, end - at)) for at in range(start, end, SCAN_BYTES))

    def census(self, start: int, end: int) -> Census:
        first = self.read(0, SCAN_BYTES)
        line_end = b"\r" if b"\r" in first and first.count(b"\r") > 2 * first.count(b"\n") else b"\n"
        lines, quotes, unbroken, longest, block = 0, 0, 0, 0, line_end
        for block in self.blocks(start, end):
            codes = np.frombuffer(block, np.uint8)
            found = int(np.count_nonzero(codes == ord(line_end)))
            lines += found
            quotes += int(np.count_nonzero(codes == ord('"'))) if b'"' in block else 0
            unbroken = 0 if found else unbroken + 1
            longest = max(longest, unbroken)
        return Census(lines + (not block.endswith(line_end)), quotes, (longest + 2) * SCAN_BYTES)


def spool(blocks: Iterable[bytes], scratch: Path) -> Path:
    path = scratch / uuid.uuid4().hex
    try:
        with path.open("wb") as file:
            file.writelines(blocks)
    except OSError as error:
        raise EvalReportError(f"Cannot write in {scratch}: {error.strerror}. Point TMPDIR at more space.") from None
    return path


def local_copy(file: DataFile, scratch: Path) -> Path:
    return spool(file.blocks(), scratch) if file.is_remote else Path(file.address)


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_ALLOWED, MOST_EXPANSION * packed):
        raise InputError(
            f"{name} decompresses to over {MOST_EXPANSION} times its size, which predictions do not. "
            "If it is the right file, decompress it first."
        )


def is_binary(start: bytes) -> bool:
    """A column may be named like a format's signature, but text holds no control bytes."""
    return bool(re.search(rb"[\0-\x08\x0e-\x19]", start))


def _decompressed(text: Text, scratch: Path) -> Text:
    from xopen import xopen

    start = text.read(0, 8)
    if start.startswith(_XZ) and not shutil.which("xz"):
        _refuse_padded_xz(text)
    # Opened without its name, so that the content decides. Only with threads does xopen call the program xz.
    with open(os.open(text.path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb") as file:
        threads, kind = int(start.startswith(_XZ)), "zst" if start.startswith(_PZSTD) else None

        def blocks() -> Iterator[bytes]:
            size = 0
            try:
                with xopen(file, "rb", threads=threads, format=kind) as stream:
                    while block := stream.read(BLOCK):
                        size += len(block)
                        check_expansion(text.name, text.size, size)
                        yield block
            except InputError:
                raise
            except Exception as error:  # each format has errors of its own
                raise ValueError(error) from None

        return Text(text.name, spool(blocks(), scratch))


def _refuse_padded_xz(text: Text) -> None:
    """Python's own lzma stops at padding between two streams, without a word."""
    with text.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(b"\0\0\0\0" + _XZ) >= 0:
            raise InputError(f"{text.name} holds padded xz streams, which need the program xz. Install it.")


def _telling_sample(text: Text) -> bytes:
    """The first block that is more than ASCII, up to a whole character. Empty if there is none."""
    wide = is_wide(text.read(0, 256))
    with text.path.open("rb") as file:
        for block in iter(lambda: file.read(SCAN_BYTES), b""):
            if wide or not block.isascii():
                sample = bytearray(block)
                while not sample[-2:].isascii() and (more := file.read(4)):
                    sample += more
                return bytes(sample)
    return b""


def as_utf8(file: DataFile, given: str | None, scratch: Path) -> Text:
    text = Text(file.name, local_copy(file, scratch))
    if is_binary(text.read(0, 256)):
        text = _decompressed(text, scratch)
    sample = _telling_sample(text)
    encoding = codecs.lookup(given).name if given else detect_encoding(sample)
    try:
        if encoding in ("utf-8", "utf-8-sig"):
            for _ in decoded(text.blocks() if sample else (), "utf-8"):
                pass
            return text
        path = spool((block.encode() for block in decoded(text.blocks(), encoding)), scratch)
    except Undecodable as error:
        raise InputError(f"{file.name}, {error}. Set the dataset's encoding, or its format if it is no text.") from None
    guess = f"{file.name} is not UTF-8 and was read as Windows-1252. If names look wrong, set encoding."
    return Text(file.name, path, (Notice("encoding_guessed", guess),) if encoding == "cp1252" and not given else ())
