"""Run a benchmark suite: `python -m benchmarks [SUITE] [OPTIONS]`. The default is `kernel`."""

import ast
import sys
from importlib import import_module
from pathlib import Path


def suites() -> dict[str, str]:
    """The modules that have a `main`, with the first line of their docstrings."""
    sources = {
        path.stem: path.read_text("utf-8") for path in Path(__file__).parent.glob("[a-z]*.py")
    }
    return {
        name: ast.get_docstring(ast.parse(source)).splitlines()[0]
        for name, source in sorted(sources.items())
        if "\ndef main(" in source
    }


if __name__ == "__main__":
    name, *options = sys.argv[1:] or ["kernel"]
    if name not in suites():
        print(
            __doc__, *(f"  {suite:12} {summary}" for suite, summary in suites().items()), sep="\n"
        )
        sys.exit(name not in ("-h", "--help"))
    import_module(f"benchmarks.{name}").main(options)
