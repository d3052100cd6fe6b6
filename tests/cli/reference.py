"""The parts of the command's reference page that are written from its argument parser.

After a change to an option, `python -m tests.cli.reference` brings the page up to date.
"""

import re
import textwrap
from pathlib import Path

from typer.main import get_command

from widemargin.cli import app

PAGE = Path(__file__).parents[2] / "docs/reference/command.md"
COMMANDS = get_command(app).commands
READING = "Reading the file"  # a panel that several commands share, and the page lists once
PART = re.compile(r"(<!-- generated: (.+) -->\n)(?s:.*?)(<!-- end -->)")


def updated(page):
    return PART.sub(lambda part: f"{part[1]}\n{written(part[2])}\n\n{part[3]}", page)


def written(name):
    if name == READING:
        return table(panels(COMMANDS["train"])[READING])
    command = COMMANDS[name]
    summary, _, verbatim = command.help.partition("\n\n\b\n")
    usage = [
        p.metavar if is_argument(p) else f"{p.opts[0]} {p.metavar}"
        for p in sorted(command.params, key=is_argument, reverse=True)
        if p.required
    ]
    usage += ["[OPTIONS]"] * any(not p.required for p in command.params)
    parts = [summary, fenced(" ".join(["widemargin", name, *usage]))]
    parts += [fenced(textwrap.dedent(verbatim))] * bool(verbatim)
    groups = panels(command)
    for title, members in groups.items():
        if title != READING:
            parts += [*[f"**{title}**"] * bool(title), table(members)]
    if READING in groups:
        parts.append("It also takes the options for [reading the file](#reading-the-file).")
    return "\n\n".join(parts)


def is_argument(parameter):
    return parameter.param_type_name == "argument"


def panels(command):
    """The parameters under the headings of `--help`, where "" is the first."""
    found = {}
    for parameter in sorted(command.params, key=is_argument, reverse=True):
        if parameter.help:
            found.setdefault(parameter.rich_help_panel or "", []).append(parameter)
    return found


def table(parameters):
    return "\n".join(["| Option | Meaning |", "|---|---|", *map(row, parameters)])


def row(parameter):
    forms = [parameter.metavar]
    if not is_argument(parameter):
        forms = [*parameter.opts, *parameter.secondary_opts]
        forms = forms if parameter.is_flag else [f"{form} {parameter.metavar}" for form in forms]
    meaning = re.sub(r"(?<![\w-])--?[a-zA-Z][\w-]*", r"`\g<0>`", parameter.help)
    if parameter.show_default and parameter.default is not None and not parameter.is_flag:
        meaning += f" Default: {parameter.default}."
    return f"| {', '.join(f'`{form}`' for form in forms)} | {meaning} |"


def fenced(text):
    return f"```text\n{text}\n```"


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text("utf-8")), "utf-8", newline="\n")
