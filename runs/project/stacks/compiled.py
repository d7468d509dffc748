"""Projects of cargo, go and make. Their gates build them, and their tools keep their own downloads."""

import posixpath
import re

from runs.project.stacks.stack import SourceFolder, Stack, command, in_turn


def detect_cargo(folder: SourceFolder) -> Stack | None:
    if not folder.present("Cargo.toml"):
        return None
    is_workspace = "workspace" in folder.table("Cargo.toml")
    locked = ["--locked"] if folder.present("Cargo.lock") else []
    members = ["--workspace"] if is_workspace else []
    gate = command("cargo", "test", *members, *locked)
    return Stack("cargo", gate, command("cargo", "fetch", *locked), is_workspace=is_workspace)


def detect_go(folder: SourceFolder) -> Stack | None:
    if not folder.present("go.mod", "go.work"):
        return None
    used = re.findall(r"^\s*(?:use\s+)?(\.\S*)", folder.text("go.work"), re.MULTILINE)
    packages = [posixpath.join(module, "...") for module in used or ["."]]
    return Stack("go", command("go", "test", *packages), "go mod download", is_workspace=bool(used))


def detect_make(folder: SourceFolder) -> Stack | None:
    makefiles = folder.present("GNUmakefile", "makefile", "Makefile")
    if not makefiles:
        return None
    rules = re.findall(r"^([\w .-]+?)::?(?![:=])", folder.text(makefiles[0]), re.MULTILINE)
    targets = {target for rule in rules for target in rule.split()}
    test = next((target for target in ("test", "tests", "check") if target in targets), None)
    if not test:
        return None
    return Stack("make", in_turn("make all" if "all" in targets else "", f"make {test}"), is_workspace=True)
