"""Compressed or differently encoded text in; a plain UTF-8 file out."""

import bz2
import codecs
import gzip
import lzma
import uuid
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from evalreport.data.files import BLOCK, DataFile
from evalreport.errors import EvalReportError, InputError, Notice

MOST_EXPANSION = 500  # times the compressed size
ALWAYS_ALLOWED = 2**28  # bytes, whatever the ratio

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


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

    def lines_before(self, end: int) -> int:
        with self.path.open("rb") as file:
            blocks = (file.read(min(BLOCK, end - start)) for start in range(0, end, BLOCK))
            counts = [(block.count(b"\n"), block.count(b"\r")) for block in blocks]
        return sum(feeds for feeds, _ in counts) or sum(returns for _, returns in counts)


def spool(blocks: Iterable[bytes], scratch: Path) -> Path:
    path = scratch / uuid.uuid4().hex
    try:
        with path.open("wb") as file:
            file.writelines(blocks)
    except OSError as error:
        if error.errno is None:  # from a decompressor
            raise
        raise EvalReportError(f"Cannot write in {scratch}: {error.strerror}. Point TMPDIR at more space.") from None
    return path


def local_copy(file: DataFile, scratch: Path) -> Path:
    return Path(file.address) if file.store is None else spool(file.blocks(), scratch)


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_ALLOWED, MOST_EXPANSION * packed):
        raise InputError(
            f"{name} decompresses to over {MOST_EXPANSION} times its size, which predictions do not. "
            "If it is the right file, decompress it first."
        )


def _zstd(path: Path) -> Any:
    import pyarrow

    return pyarrow.input_stream(str(path), compression="zstd")


_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": _zstd,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def _unpacked(stream: IO[bytes], file: DataFile) -> Iterator[bytes]:
    size = 0
    try:
        with stream:
            while block := stream.read(BLOCK):
                size += len(block)
                check_expansion(file.name, file.size, size)
                yield block
    except (zlib.error, lzma.LZMAError) as error:
        raise ValueError(error) from None


def _decoded(path: Path, encoding: str) -> Iterator[bytes]:
    with path.open(encoding=encoding, newline="") as file:
        while block := file.read(BLOCK):
            yield block.encode()


def _is_utf8(path: Path) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        with path.open("rb") as file:
            while block := file.read(BLOCK):
                if not block.isascii() or decoder.getstate()[0]:
                    decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _marked_encoding(start: bytes) -> str | None:
    for bom, encoding in _BOMS.items():
        if start.startswith(bom):
            return encoding
    # Without a mark, UTF-16 shows as a zero byte beside most letters.
    zeros = {"utf-16-be": start[::2].count(0), "utf-16-le": start[1::2].count(0)}
    return next((encoding for encoding, count in zeros.items() if count > len(start) / 3), None)


def as_utf8(file: DataFile, encoding: str | None, scratch: Path) -> Text:
    path, start = local_copy(file, scratch), file.start(8)
    for magic, decompress in _DECOMPRESSORS.items():
        if start.startswith(magic):
            path = spool(_unpacked(decompress(path), file), scratch)
    text = Text(file.name, path)
    encoding = encoding or _marked_encoding(text.read(0, 64))
    if (encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")) and _is_utf8(path):
        return text
    guess = Notice(
        "encoding_guessed", f"{file.name} is not UTF-8 and was read as Windows-1252. If names look wrong, set encoding."
    )
    try:
        return Text(file.name, spool(_decoded(path, encoding or "cp1252"), scratch), () if encoding else (guess,))
    except UnicodeError:
        tried = encoding or "UTF-8 or Windows-1252"
        raise InputError(f"{file.name} is not {tried} text. Set the dataset's encoding or format.") from None
