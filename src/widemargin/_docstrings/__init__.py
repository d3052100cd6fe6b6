"""The text that several docstrings share, and the decorator that puts it in place.

A docstring's line of names, such as `$kernel $gamma`, becomes the entries with those names. Where
one name has several meanings, a prefix tells them apart: `$gap.tol` is an entry headed `tol`.
"""

import re
from typing import Any, TypeVar

from widemargin._docstrings import attributes, methods, parameters, references, tables

Documented = TypeVar("Documented")


def _entries(glossary: str) -> dict[str, str]:
    """Each starts at the margin, with its name."""
    entries = re.split(r"\n(?=\S)", glossary.strip())
    named = ((entry.partition(" ")[0], entry) for entry in entries)
    return {name: entry[name.find(".") + 1 :] for name, entry in named}


SHARED = {
    **_entries(parameters.GLOSSARY),
    **_entries(attributes.GLOSSARY),
    **_entries(tables.GLOSSARY),
    **methods.SECTIONS,
    **references.WORKS,
}


def filled(docstring: str) -> str:
    """With each line of names replaced by their entries, at that line's indentation."""
    lines = []
    for line in docstring.split("\n"):
        indent, _, names = line.partition("$")
        if names and not indent.strip():
            text = filled("\n".join(SHARED[name] for name in names.split(" $")))
            line = "\n".join(part and indent + part for part in text.split("\n"))
        lines.append(line)
    return "\n".join(lines)


def documented(target: Documented) -> Documented:
    """Fill the docstring of a function, or those of a class and of the methods that it defines."""
    owner: Any
    for owner in (target, *vars(target).values()):
        while "$" in (getattr(owner, "__doc__", None) or ""):  # None under python -OO
            owner.__doc__ = filled(owner.__doc__)
            owner = getattr(owner, "__wrapped__", None)  # `available_if` shows this one's
    return target
