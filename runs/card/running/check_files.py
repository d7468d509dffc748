"""The files that make up a card's checks."""

from dataclasses import replace

from runs.attempt.protection.follow import find_check_files
from runs.attempt.protection.found import CheckFiles
from runs.attempt.protection.parts import OF_TESTS
from runs.attempt.which_tests import tests_among
from runs.card.records.packet import Packet
from runs.git.command import Git
from runs.git.tree_files import TreeFiles


def check_files_of(packet: Packet, git: Git, commit: str = "") -> CheckFiles:
    """As they are in the commit, or else on the mission's tip.

    With no gate, objective or guard, there is no check for setup to rewrite.
    A card adds tests, so those that the gate's scripts list are as open as those that a test runner finds.
    `earlier_tests.py` tells what it has done to them.
    """
    commands = packet.protection.commands
    guards = {f"the guard {name}": command for name, command in packet.protection.guards.items()}
    if not (any(commands) or guards):
        return CheckFiles()
    files = TreeFiles(git, commit or packet.base)
    found = find_check_files(
        files,
        packet.checks.checkout,
        checks={"the gate": commands[0], "the card's objective": "\n".join(commands[1:]), **guards},
        around={"setup": packet.checks.setup, "teardown": packet.checks.teardown},
        exempt=packet.protection.exempt_paths,
        open_tests={"the gate": set(tests_among(files.paths, packet.checks.checkout.test_paths))},
    )
    return replace(found, parts=[name for name in found.parts if name not in OF_TESTS])
