"""A small compiled package is imported afresh, as each new process would import it."""

import errno
import gc
import importlib
import runpy
import sys

import numba
import pytest
from numba.core import caching

from widemargin._runtime import code_cache, jit

SOURCES = {
    "__init__": "",
    "sizes": "NAMED = 1\nDOTTED = 10\n",
    "unrelated": "",
    "callee": """
from widemargin._runtime.jit import inner
from toy import sizes
@inner
def part():
    return 100 + sizes.DOTTED
""",
    "caller": """
from widemargin._runtime.jit import compiled
from toy.callee import part
from toy.sizes import NAMED
@compiled(allocates=False)
def total():
    return part() + NAMED
""",
}


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    for name, source in SOURCES.items():
        (tmp_path / "toy" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    return tmp_path / "toy"


def imported():
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]
    code_cache._digest.cache_clear()
    return importlib.import_module("toy.caller").total


def run():
    """The result, and whether the machine code came from the disk."""
    total = imported()
    return total(), bool(total.stats.cache_hits)


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_code_is_compiled_again_exactly_when_an_ingredient_changes(toy):
    assert [run(), run()] == [(111, False), (111, True)]
    edit(toy / "unrelated.py", "", "A = 1")
    assert run() == (111, True)
    edit(toy / "callee.py", "100", "200")
    assert run() == (211, False)
    edit(toy / "sizes.py", "NAMED = 1", "NAMED = 2")
    assert run() == (212, False)
    edit(toy / "sizes.py", "DOTTED = 10", "DOTTED = 20")
    assert [run(), run()] == [(222, False), (222, True)]


def test_a_change_of_the_vector_type_reaches_code_that_does_not_name_it(toy, monkeypatch):
    run()
    digest = code_cache._digest.__wrapped__
    changed = code_cache.cache(lambda path: b"new" if path.endswith("simd.py") else digest(path))
    monkeypatch.setattr(code_cache, "_digest", changed)
    assert run() == (111, False)


def test_an_upgrade_under_a_running_process_does_not_keep_its_old_code(toy):
    total = imported()
    edit(toy / "callee.py", "100", "200")
    assert (total(), run()) == (111, (211, False))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 50])
def test_a_damaged_file_is_replaced(toy, suffix, kept):
    run()
    (path,) = toy.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    assert [run(), run()] == [(111, False), (111, True)]


@pytest.mark.parametrize("write", ["_save_index", "_save_data"])
def test_a_full_disk_neither_stops_a_call_nor_revives_old_code(toy, monkeypatch, write):
    run()
    edit(toy / "callee.py", "100", "200")
    monkeypatch.setattr(caching.IndexDataCacheFile, write, no_space)
    assert [run(), run()] == [(211, False), (211, False)]


def test_functions_compile_where_no_folder_is_writable(toy, monkeypatch):
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", no_space)
    assert [run(), run()] == [(111, False), (111, False)]


def test_a_disabled_compiler_is_named(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(ImportError, match="NUMBA_DISABLE_JIT"):
        runpy.run_path(jit.__file__)


@pytest.mark.parametrize("collects", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(collects):
    (gc.enable if collects else gc.disable)()
    try:
        assert numba.njit(lambda: 1)() == 1
        with pytest.raises(numba.TypingError):
            numba.njit(lambda: object())()
        assert gc.isenabled() == collects
    finally:
        gc.enable()
