"""Which encoding a config or a data file has, and the text that it holds."""

import codecs
from collections.abc import Iterable, Iterator

# Left to choose among all encodings, the library misreads most Windows-1252 files.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


class Undecodable(Exception):
    def __init__(self, line: int, byte: int, encoding: str) -> None:
        super().__init__(f"line {line}: the byte {byte:#04x} is not {encoding} text")


def is_wide(start: bytes) -> bool:
    """UTF-16 and UTF-32 write a zero byte beside each digit, separator and line end."""
    return start[:256].rstrip(b"\0").count(0) > 1


def detect_encoding(sample: bytes) -> str:
    """UTF-8 where none fits, so that decoding names the faulty line. The sample must not end inside a character."""
    if sample.startswith(codecs.BOM_UTF8) or (sample.isascii() and not is_wide(sample)):
        return "utf-8"
    from charset_normalizer import from_bytes

    candidates = _WIDE if is_wide(sample) else _NARROW
    matches = from_bytes(sample, cp_isolation=candidates, threshold=100, preemptive_behaviour=False)
    # Its ranking is by how much like prose the text is, which says nothing of a table. Valid UTF-8 is UTF-8.
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    return codecs.lookup(best.encoding if best else "utf-8").name


def decoded(blocks: Iterable[bytes], encoding: str) -> Iterator[str]:
    line_feeds = 0
    try:
        for text in codecs.iterdecode(blocks, encoding):
            line_feeds += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, "replace")
        line = line_feeds + (before.count("\n") or before.count("\r")) + 1
        raise Undecodable(line, error.object[error.start], encoding) from None


def text_of(whole_file: bytes) -> str:
    return "".join(decoded([whole_file], detect_encoding(whole_file))).removeprefix("\ufeff")
