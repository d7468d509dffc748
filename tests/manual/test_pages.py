"""Every link of the manual leads somewhere, and every command that it names exists."""

import re
from functools import cache
from pathlib import Path

import pytest
import typer

from control.cli.main import add_commands

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"(?ms)^```\w*\n(.*?)^```")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", _BLOCK.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", _BLOCK.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@cache
def pawl():
    app = typer.Typer()
    add_commands(app)
    return typer.main.get_command(app)


def is_a_command(line):
    """Whether its subcommands and flags exist. A word in capitals, or with no letter, stands for any."""
    command = pawl()
    words = re.sub(r'"[^"]*"', "TEXT", line).split()[1:]
    while hasattr(command, "commands") and words and re.fullmatch("[a-z][a-z-]*", words[0]):
        command = command.commands.get(words.pop(0))
    flags = {flag for parameter in command.params for flag in parameter.opts} if command else set()
    return bool(command) and set(re.findall(r"--[a-z-]+", " ".join(words))) <= flags


@each_page
def test_each_link_leads_somewhere(page):
    assert broken_links(page) == []


@each_page
def test_each_command_exists(page):
    text = page.read_text()
    spans = re.findall(r"`(pawl (?!iter |--)[^`]+)`", _BLOCK.sub("", text))
    lines = re.findall(r"(?m)^(?:\$ )?(pawl [^#|>\n]+)", "".join(_BLOCK.findall(text)))
    assert [line for line in (*spans, *lines) if not is_a_command(line)] == []
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
    assert set(re.findall(r"(?m)(?:^|`)make ([a-z-]+)(?: +[A#]|`|$)", text)) <= set(targets)


@pytest.mark.parametrize("line", ["pawl nothing", "pawl run x --nothing", "pawl mission nothing"])
def test_a_made_up_command_is_noticed(line):
    assert not is_a_command(line)


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)}" not in readme] == []
