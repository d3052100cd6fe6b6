"""Opening a data file, compressed or not, as bytes or as text."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import chardet

BLOCK_BYTES = 1 << 20
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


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


def open_text(path: Path, encoding: str | None) -> IO[str]:
    if encoding is None:
        with open_bytes(path) as file:
            blocks = iter(lambda: file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES), b"")
            telling = next((block for block in blocks if not block.isascii()), b"")
        found = chardet.detect(telling, include_encodings=ENCODINGS, max_bytes=2 * BLOCK_BYTES)
        encoding = found["encoding"] or "utf-8"
    return io.TextIOWrapper(open_bytes(path), encoding)
