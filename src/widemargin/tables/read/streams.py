"""Opening a data file, compressed or not, and finding its encoding."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import chardet

DETECTED_BYTES = 1 << 25
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(_only_member(archive))


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise ValueError(f"The archive holds {len(names)} files. Unpack it and name one.")
    return names[0]


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


def inner_suffix(path: Path) -> str:
    """The extension of the file inside any compression."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            path = Path(_only_member(archive))
    elif path.suffix.lower() in DECOMPRESSORS:
        path = path.with_suffix("")
    return path.suffix.lower()


def open_bytes(path: Path) -> IO[bytes]:
    if path.exists() and not path.is_file():
        raise ValueError("This is a folder or a pipe. Name a file.")
    opener = DECOMPRESSORS.get(path.suffix.lower())
    return opener(path) if opener else path.open("rb")


def detected_encoding(path: Path) -> str:
    with open_bytes(path) as file:
        start = file.read(DETECTED_BYTES + 1)  # so that chardet knows when it sees only a part
    found = chardet.detect(start, include_encodings=ENCODINGS, max_bytes=DETECTED_BYTES)["encoding"]
    return "utf-8" if found in (None, "ascii") else found
