"""Numba's disk cache, made to notice every change and to survive a bad disk."""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

# All machine code depends on these without naming them: the compiler's flags, vector operators.
IMPLICIT_SOURCES = [str(Path(__file__).with_name(name)) for name in ("jit.py", "simd.py")]
CONSTANTS = (int, float, complex, str, bytes, np.generic, np.ndarray, np.dtype)


class CodeCache(FunctionCache):
    """Numba stamps a function by its own file, though callees and constants are compiled in."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        self._numba_stamp = self._impl.locator.get_source_stamp()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Stamped at the first call, when every callee exists, and not while importing.
        stamps = self._numba_stamp, stamp(self._py_func)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamps)
        return super().load_overload(signature, context)

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # a full disk: go on uncached
            super().save_overload(signature, code)


class _CheckedFiles(IndexDataCacheFile):
    """What cannot be read is compiled again.

    Code carries its own label, since the index is written first: after a failed write, or a race
    between processes, it names a file that holds other code.
    """

    def save(self, key: Any, code: Any) -> None:
        super().save(key, ((self._source_stamp, key), code))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling damaged bytes can raise anything
            label, code = super().load(key)
            if label == (self._source_stamp, key):
                return code
        return None

    def _load_index(self) -> dict:
        with suppress(Exception):
            return super()._load_index()
        return {}


def stamp(function: FunctionType) -> str:
    """A digest of the files of `function` and of all that it calls, and of their constants."""
    package = function.__module__.partition(".")[0]
    parts = [numba.__version__.encode(), *map(_digest, IMPLICIT_SOURCES)]
    parts += _ingredients(function, [], package, set())
    return hashlib.sha256(b"".join(parts)).hexdigest()


def _ingredients(value: Any, names: list[str], package: str, seen: set) -> Iterator[bytes]:
    """What the compiler takes from `value`, which code that uses `names` refers to."""
    if isinstance(value, CONSTANTS):
        yield pickle.dumps(value)
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, names, package, seen)
    elif isinstance(value, ModuleType):
        if value.__name__.partition(".")[0] == package and (value, *names) not in seen:
            seen.add((value, *names))
            yield from _ingredients(tuple(map(vars(value).get, names)), names, package, seen)
    elif isinstance(value, type):
        yield repr((value, getattr(value, "_fields", ()))).encode()
    elif isinstance(function := inspect.unwrap(value), FunctionType) and function not in seen:
        seen.add(function)
        if function.__module__.partition(".")[0] == package:
            yield _digest(function.__code__.co_filename)
            names = _names(function.__code__)
            cells = [cell.cell_contents for cell in function.__closure__ or ()]
            used = (*map(function.__globals__.get, names), *cells, function.__defaults__)
            yield from _ingredients(used, names, package, seen)


def _names(code: CodeType) -> list[str]:
    nested = [_names(inner) for inner in code.co_consts if isinstance(inner, CodeType)]
    return [name for names in (code.co_names, *nested) for name in names]


@cache
def _digest(source: str) -> bytes:
    try:
        return hashlib.sha256(Path(source).read_bytes()).digest()
    except OSError:  # in an archive or a frozen program, whose stamp is Numba's own
        return b""


def remember_sources(function: Callable) -> None:
    """Digest files as they are imported: an upgrade may replace them before the first call."""
    for source in (*IMPLICIT_SOURCES, function.__code__.co_filename):
        _digest(source)
