"""Saving an installation as text that names no machine, and setting it up again in another folder.

| file | holds |
|---|---|
| `rows.jsonl` | the database |
| `files.jsonl` | `[PATH, TEXT]` for PAWL_HOME's missions, the checkouts that dead runners left, and `.pawl/` |
| `objects.pack`, `refs.json` | every git object, pinned or not; the refs of the repository and of its remote |
"""

import base64
import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support.server import Server

TOKEN = "token-of-the-recorded-owner"
PULL_REQUEST = "https://example.invalid/pull/"
_ROWS = [sys.executable, "-P", str(Path(__file__).with_name("rows.py"))]
_GH = f"""#!/bin/sh
cat > /dev/null
if test -e "$OUT/gh-is-down"; then echo 'the forge is down' >&2; exit 1; fi
if test "$2" = create; then echo "$3" >> "$OUT/pull-requests"; fi
echo "{PULL_REQUEST}${{3##*-}}"
"""


def add_forge(lab):
    """A bare remote, and a `gh` that only notes what it is asked to open."""
    lab.git("init", "-q", "--bare", "../remote.git")
    lab.git("remote", "add", "origin", "../remote.git")
    (lab.base / "bin").mkdir()
    (lab.base / "bin/gh").write_text(_GH)
    (lab.base / "bin/gh").chmod(0o755)
    lab.env["PATH"] = f"{lab.base / 'bin'}:{lab.env['PATH']}"


def refs(lab, repository):
    lines = lab.git(f"--git-dir={repository}", "for-each-ref", "--format=%(refname) %(objectname)").splitlines()
    return dict(line.split() for line in lines)


class Client(Server):
    """A real server, and the questions that both the recorder and the tests ask of it."""

    def items(self, path):
        return self.get(f"{path}{'&' if '?' in path else '?'}limit=1000")["items"]

    def patch(self, path, body):
        self.http.patch(f"/api/v1/{path}", json=body).raise_for_status()

    def mission(self, title):
        (found,) = [mission for mission in self.items("missions") if mission["title"] == title]
        return found


def save(lab, folder, webhook):
    left = [claim.parent for claim in lab.home.glob("checkouts/*/*/claim.json")]
    roots = [lab.home / "missions", lab.repo / ".pawl", *left]
    paths = [lab.home / "worker_id", *sorted(path for root in roots for path in root.rglob("*") if path.is_file())]
    files = "".join(json.dumps([str(path.relative_to(lab.base)), *_content(path)]) + "\n" for path in paths)
    hashed = [lab.repo, *lab.home.glob("missions/*/attempts/*"), *lab.repo.glob(".pawl/*")]
    marks = {_short_name(path): f"@HASH({path.relative_to(lab.base)})@" for path in hashed}
    marks |= {str(lab.base): "@BASE@", webhook.url: "@WEBHOOK@"}
    for name, text in {"rows.jsonl": _run(lab, [*_ROWS, "dump"]).decode(), "files.jsonl": files}.items():
        for local, mark in marks.items():
            text = text.replace(local, mark)
        (folder / name).write_text(text)
    objects = _run(lab, ["git", "cat-file", "--batch-all-objects", "--batch-check=%(objectname)"])
    (folder / "objects.pack").write_bytes(_run(lab, ["git", "pack-objects", "--stdout", "-q"], objects))
    both = {repository: refs(lab, repository) for repository in (".git", "../remote.git")}
    (folder / "refs.json").write_text(json.dumps(both, indent=0) + "\n")


def load(lab, folder, webhook):
    """The database is left at the release's own migration."""
    add_forge(lab)
    for repository, tips in json.loads((folder / "refs.json").read_text()).items():
        git = ["git", f"--git-dir={repository}"]
        _run(lab, [*git, "unpack-objects", "-q"], (folder / "objects.pack").read_bytes())
        updates = "".join(f"update {ref} {commit}\n" for ref, commit in tips.items())
        _run(lab, [*git, "update-ref", "--stdin"], updates.encode())
    lab.git("reset", "-q", "--hard")
    for line in filled(lab, folder / "files.jsonl", webhook).splitlines():
        name, text, *is_binary = json.loads(line)
        (lab.base / name).parent.mkdir(parents=True, exist_ok=True)
        (lab.base / name).write_bytes(base64.b64decode(text) if is_binary else text.encode())
    for git_dir in lab.home.glob("checkouts/*/*/git"):
        (git_dir / "refs").mkdir(exist_ok=True)  # empty, so it wasn't saved
    lab.home.chmod(0o700)
    _run(lab, [*_ROWS, "load"], filled(lab, folder / "rows.jsonl", webhook).encode())


def filled(lab, path, webhook):
    text = re.sub(r"@HASH\((.*?)\)@", lambda found: _short_name(lab.base / found[1]), path.read_text())
    return text.replace("@BASE@", str(lab.base)).replace("@WEBHOOK@", webhook.url)


def _short_name(path):
    """How the release names a repository's checkouts, and tags a run's processes."""
    return hashlib.sha256(bytes(path)).hexdigest()[:16]


def _content(path):
    content = path.read_bytes()
    return [base64.b64encode(content).decode(), "base64"] if b"\0" in content else [content.decode()]


def _run(lab, command, given=b""):
    done = subprocess.run(command, input=given, cwd=lab.repo, env=lab.env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout
