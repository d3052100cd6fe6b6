"""The files that a command writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from widemargin.cli.errors import reported


@contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    from widemargin.io.atomic import replacing

    with reported(path), replacing(path) as file:
        text = TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        try:
            yield text
        finally:
            text.detach()


def write_page(path: Path, page: str) -> None:
    with writing(path) as file:
        file.write(page)


def check_paths(outputs: list[Path], inputs: list[Path]) -> None:
    """Refuse before the work is done, not after."""
    from widemargin.io.atomic import check_writable

    taken = [path.resolve() for path in inputs]
    for path in outputs:
        if path.resolve() in taken:
            raise ValueError(f"{path}: The command already uses this file. Write to another.")
        if path.is_dir() or not path.resolve().parent.is_dir():
            cause = "This is a folder" if path.is_dir() else "Its folder does not exist"
            raise ValueError(f"{path}: {cause}.")
        with reported(path):
            check_writable(path)
        taken.append(path.resolve())
