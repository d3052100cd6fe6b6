"""Writing a file so that it appears whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` if the block ends without an error.

    It keeps the permissions of the file that it replaces. A link is written through, and a
    device or a pipe is written to directly.
    """
    if _is_special(path):
        with open(path, "wb") as file:
            yield file
        return
    with _draft(path) as (draft, target):
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def check_writable(path: PathLike) -> None:
    """Raise now the OSError with which `replacing(path)` would begin, and leave nothing behind."""
    if not _is_special(path):  # opening a pipe would wait for its reader
        with _draft(path) as (draft, _):
            draft.touch(exist_ok=False)


def _is_special(path: PathLike) -> bool:
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def _draft(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """A free name beside the file behind `path`, and that file. Errors name `path`."""
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    draft = target.with_name(f".widemargin-{secrets.token_hex(8)}.tmp")
    try:
        yield draft, target
    except OSError as error:
        if error.filename != str(draft):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
