"""Projects of npm, pnpm and yarn."""

import posixpath
import re
from typing import Any

from runs.globs import Globs
from runs.project.stacks.stack import SourceFolder, Stack, command, in_turn, table_at

_LOCK_FILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_SETTINGS_FILES = (".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml")
_HOOK_INSTALLERS = re.compile("husky|lefthook|simple-git-hooks")


def detect_node(folder: SourceFolder) -> Stack | None:
    if not folder.present("package.json"):
        return None
    manifest = folder.table("package.json")
    tool = _tool(folder, manifest)
    members = _members(folder, manifest)
    is_modern_yarn = tool == "yarn" and bool(folder.present(".yarnrc.yml") or "__metadata:" in folder.text("yarn.lock"))
    locks = folder.present(*_LOCK_FILES[tool])
    # Plug'n'Play, which modern yarn uses unless told otherwise, makes no node_modules to restore.
    has_node_modules = not is_modern_yarn or "node-modules" in folder.text(".yarnrc.yml")
    packages = ["", *members]
    made = [posixpath.join(package, "node_modules") for package in packages]
    manifests = [posixpath.join(package, "package.json") for package in packages]
    patches = ["patches/**"] if any(path.startswith("patches/") for path in folder.paths) else []
    setup = _install(tool, is_locked=bool(locks), is_modern_yarn=is_modern_yarn)
    if tool == "npm" and _gate_does_the_preparing(_scripts(folder, "")):
        setup += " --ignore-scripts && npm rebuild"  # all the install scripts but `prepare`, so that it can be cached
    return Stack(
        tool,
        gate=_gate(folder, tool, members, is_modern_yarn=is_modern_yarn),
        setup=setup,
        key_paths=[*locks, *manifests, *folder.present(*_SETTINGS_FILES), *patches],
        made_paths=made if has_node_modules else [],
        is_workspace=bool(members),
    )


def _tool(folder: SourceFolder, manifest: dict[str, Any]) -> str:
    declared = str(manifest.get("packageManager", "")).partition("@")[0]
    if declared in _LOCK_FILES:
        return declared
    fallback = "pnpm" if folder.present("pnpm-workspace.yaml") else "npm"
    return next((tool for tool, locks in _LOCK_FILES.items() if folder.present(*locks)), fallback)


def _members(folder: SourceFolder, manifest: dict[str, Any]) -> list[str]:
    """The folders of a workspace's packages."""
    declared = table_at(manifest, "workspaces").get("packages") or manifest.get("workspaces")
    patterns = [str(pattern) for pattern in declared] if isinstance(declared, list) else []
    if listed := re.search(r"^packages:(.*(?:\n(?:[\s#-].*)?)*)", folder.text("pnpm-workspace.yaml"), re.MULTILINE):
        patterns += re.findall(r"(?<![^\s\[,'\"])[^\s\[\],'\"-][^\s\[\],'\"]*", re.sub("#.*", "", listed[1]))
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")]
    unwanted = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    packages = sorted(posixpath.dirname(path) for path in folder.paths if path.endswith("/package.json"))
    return [package for package in packages if _is_among(package, wanted) and not _is_among(package, unwanted)]


def _is_among(package: str, patterns: list[str]) -> bool:
    """In a workspace's pattern, `*` stands for one folder and `**` for any number."""
    depth = package.count("/")
    at_its_depth = [each for each in patterns if "**" in each or posixpath.normpath(each).count("/") == depth]
    return bool(at_its_depth) and Globs(at_its_depth).match(package)


def _install(tool: str, *, is_locked: bool, is_modern_yarn: bool) -> str:
    if tool == "npm":
        return "npm ci" if is_locked else "npm install --no-package-lock"
    if is_modern_yarn:
        return "yarn install --immutable" if is_locked else "yarn install"
    return f"{tool} install --frozen-lockfile" if is_locked else f"{tool} install --no-lockfile"


def _gate_does_the_preparing(scripts: dict[str, str]) -> bool:
    """Whether installing would run a `prepare` script whose work the proposed gate does anyway."""
    prepare = scripts.get("prepare", "")
    if not prepare or _HOOK_INSTALLERS.search(prepare):
        return False
    return "build" not in scripts or prepare in ("npm run build", "npm run test", "npm test")


def _gate(folder: SourceFolder, tool: str, members: list[str], *, is_modern_yarn: bool) -> str:
    """Build, then test. Setup can't do the building, since a restored cache skips it."""
    root = _scripts(folder, "")
    inner = {member: _scripts(folder, member) for member in members}

    def run(script: str) -> str:
        if script in root:
            return f"{tool} test" if script == "test" else f"{tool} run {script}"
        having = [member for member, scripts in inner.items() if script in scripts]
        return _in_members(tool, script, having, is_modern_yarn=is_modern_yarn) if having else ""

    build = run("build")
    if not build and "prepare" in root and not _HOOK_INSTALLERS.search(root["prepare"]):
        build = run("prepare")
    if re.search(r"\b(run|yarn|pnpm) (build|prepare)(?![\w:-])", f"{root.get('pretest')} {root.get('test')}"):
        build = ""  # the tests do it themselves
    test = run("test")
    if test and any("react-scripts test" in scripts.get("test", "") for scripts in (root, *inner.values())):
        test = f"CI=true {test}"  # or it would watch for changes, and never end
    return in_turn(build, test)


def _in_members(tool: str, script: str, members: list[str], *, is_modern_yarn: bool) -> str:
    """A command that runs the script in these packages of the workspace, which are all that have it."""
    if tool == "npm":
        return command("npm", "run", script, *(f"--workspace={member}" for member in members))
    if tool == "pnpm":
        return command("pnpm", *(f"--filter=./{member}" for member in members), "run", script)
    if is_modern_yarn and script == "build":
        return "yarn workspaces foreach --all --topological-dev run build"
    return in_turn(*(command("yarn", "--cwd", member, "run", script) for member in members))


def _scripts(folder: SourceFolder, package: str) -> dict[str, str]:
    """A package's scripts, without the one that `npm init` writes in place of tests."""
    scripts = table_at(folder.table(posixpath.join(package, "package.json")), "scripts")
    return {name: str(line) for name, line in scripts.items() if line and "no test specified" not in str(line)}
