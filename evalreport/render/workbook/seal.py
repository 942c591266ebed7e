"""The mark by which evalreport knows its workbook: a document property with a checksum of all that the file holds.

A spreadsheet program keeps the property when it saves, but rewrites the parts, so the checksum no longer fits.
"""

import hashlib
import re
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

PROPERTY, BLANK = "evalreport", "sha256:" + "0" * 64
_PART = "docProps/custom.xml"
_CHECKSUM = re.compile(rb"sha256:[0-9a-f]{64}")
_LONGEST_PART = 10_000  # bytes; ours has a few hundred


def _properties(archive: ZipFile) -> bytes:
    with archive.open(_PART) as part:
        return part.read(_LONGEST_PART)


def _sealed_properties(archive: ZipFile) -> bytes:
    """The other parts count by the checksums in the archive's directory, so none is unpacked."""
    blank = _CHECKSUM.sub(BLANK.encode(), _properties(archive))
    others = sorted((part.filename, part.CRC, part.file_size) for part in archive.infolist() if part.filename != _PART)
    checksum = hashlib.sha256(blank + ascii(others).encode()).hexdigest()
    return _CHECKSUM.sub(f"sha256:{checksum}".encode(), blank)


def sealed(content: bytes) -> bytes:
    """Of a workbook whose `PROPERTY` is `BLANK`."""
    file = BytesIO()
    with ZipFile(BytesIO(content)) as draft, ZipFile(file, "w") as archive:
        for name in draft.namelist():
            part = _sealed_properties(draft) if name == _PART else draft.read(name)
            archive.writestr(ZipInfo(name), part, ZIP_DEFLATED)  # dated 1980, so that the bytes repeat
    return file.getvalue()


def is_workbook(content: bytes) -> bool:
    """Whether evalreport wrote it, and nobody has saved over it since."""
    try:
        with ZipFile(BytesIO(content)) as archive:
            properties = _properties(archive)
            return bool(_CHECKSUM.search(properties)) and properties == _sealed_properties(archive)
    except Exception:  # zipfile and its decompressors raise a dozen kinds for a damaged or foreign file
        return False
