"""Prepares the docstrings for the site, since mkdocstrings reads them from the source."""

import re

import griffe

from widemargin._docstrings import filled

HOMES = (
    "widemargin",
    "widemargin.kernels",
    "widemargin.plot",
)  # where a name under See Also is looked for


class Docstrings(griffe.Extension):
    def on_package(self, *, pkg, **_):
        self.package = pkg
        self.prepare(pkg)

    def prepare(self, owner):
        if owner.docstring:
            text = filled(owner.docstring.value)
            text = text.replace(" : {", " : one of {")  # or the first is shown as the default
            text = re.sub(r"(?<=See Also\n--------\n)(.+\n?)+", self.links, text)
            owner.docstring.value = text
        for member in owner.members.values():
            if not member.is_alias:
                self.prepare(member)

    def links(self, section):
        return re.sub(r"^(\S+) : ", self.link, section[0], flags=re.M)

    def link(self, entry):
        name = entry[1]
        for home in HOMES:
            if name.partition(".")[0] in self.package.modules_collection[home].members:
                return f"- [`{name}`][{home}.{name}]: "
        raise LookupError(f"See Also names {name}, which is not public.")
