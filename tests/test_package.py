"""The package as a whole: its public names, its links and what it imports."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import widemargin

ROOT = Path(__file__).parents[1]
SOURCE = Path(widemargin.__file__).parent
PUBLIC = [
    getattr(module, name)
    for module in (widemargin, widemargin.kernels, widemargin.lagrange, widemargin.plot)
    for name in module.__all__
]


def run(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_public_names_are_documented(public):
    assert public.__doc__


def test_the_stub_lists_the_public_names():
    stub = ast.parse((SOURCE / "__init__.pyi").read_text("utf-8"))
    names = {node.names[0].name for node in stub.body if isinstance(node, ast.ImportFrom)}
    assert names == {*widemargin.__all__, "kernels", "lagrange", "plot"}


def test_links_between_pages_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        for target in re.findall(r"\]\(([\w./-]+\.\w+)[#)]", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_imports_are_lazy_and_a_fit_loads_no_extra_and_no_peer():
    show = "print(*(m for m in {} if m in sys.modules))"
    assert not run("import sys, widemargin; " + show.format(("numpy", "numba", "sklearn")))
    fit = "wm.{}().fit([[0], [1]], [0, 1]).predict([[2]]); "
    extras = show.format(("torch", "dask", "distributed", "sympy", "onnx", "matplotlib"))
    peer = show.format(("sklearn.svm",))
    others = fit.format("NystromSVC") + fit.format("LinearSVC")
    assert not run(f"import sys, widemargin as wm; {fit.format('SVC')}{peer}; {others}{extras}")


def test_only_the_conversion_and_the_patch_name_a_peers_solver():
    peer = r"(from|import) sklearn\.svm|from sklearn import .*\bsvm\b|import .*\b_classes\b"
    sources = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
    code = {name: re.sub(">>>.*", "", path.read_text("utf-8")) for name, path in sources.items()}
    naming = {name for name in code if re.search(peer, code[name])}
    assert naming == {"io/scikit/convert.py", "io/scikit/patch.py"}


def test_one_file_names_the_private_modules_of_scikit_learn():
    documented = {"sklearn.utils._safe_indexing"}
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                home = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = {home + alias.name for alias in node.names} - documented
                assert not [name for name in names if re.match(r"sklearn\b.*\._", name)], path


def test_an_attribute_error_while_loading_a_name_is_shown(monkeypatch):
    monkeypatch.setattr(widemargin, "import_module", lambda _: os.no_such_function)
    with pytest.raises(ImportError, match="no_such_function"):
        from widemargin import SVC  # noqa: F401
    assert not hasattr(widemargin, "no_such_name")
