import pytest

from tests.cli.reference import COMMANDS, PAGE, PART, READING, is_argument, panels, updated


def test_the_page_has_every_command_as_the_parser_has_it():
    page = PAGE.read_text("utf-8")
    assert {part[2] for part in PART.finditer(page)} == {*COMMANDS, READING}
    assert page == updated(page), "Run python -m tests.cli.reference"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_says_what_it_means_and_what_it_takes(name):
    for option in COMMANDS[name].params:
        if not is_argument(option):
            assert option.help.endswith("."), option.name
            # Typer would show a flag as <bool>, as if it took a value.
            assert option.metavar == "" if option.is_flag else option.metavar, option.name
    shared = panels(COMMANDS["train"])[READING]
    own = panels(COMMANDS[name]).get(READING, shared)
    assert [option.opts for option in own] == [option.opts for option in shared]
