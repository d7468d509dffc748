"""A GitHub of our own for the real `gh`, on a Unix socket. Its repositories are real bare ones."""

import json
import re
import shutil
import tempfile
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from itertools import count
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

from tests.support.lab import need

PAGE = 30  # the most entries in one answer, whatever is asked for
RATE_LIMIT = (403, {"message": "API rate limit exceeded for user ID 1."})
OUTAGE = (503, {"message": "No server is currently available to service your request."})


@dataclass
class Pull:
    repository: str
    number: int
    title: str
    body: str
    base: str
    head_repository: str
    head: str
    state: str = "OPEN"
    last_commit: str = ""
    line_comments: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)

    @property
    def url(self):
        return f"https://github.com/{self.repository}/pull/{self.number}"


class Forge:
    """The lab's repository is pushed to `team/app`, which becomes its `origin`."""

    def __init__(self, lab):
        need("gh")
        self.lab = lab
        self.pulls = []
        self.issues = []
        self.checks = {}  # by commit, and then by name
        self.logs = {}
        self.requests = []
        self.trouble = None  # what every request is answered with meanwhile, such as OUTAGE
        self.after_creating = lambda: None  # called before the answer that a pull request has been opened
        self._ids = count(1001)
        self._numbers = count(1)
        self._folder = Path(tempfile.mkdtemp(prefix="forge-"))  # a socket's path must be short
        self._server = ThreadingUnixStreamServer(str(self._folder / "socket"), _Handler)
        self._server.daemon_threads = True
        self._server.forge = self
        Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        (self._folder / "config.yml").write_text(f'version: "1"\nhttp_unix_socket: {self._folder}/socket\n')
        lab.env |= {"GH_CONFIG_DIR": str(self._folder), "GH_TOKEN": "made-up-for-the-mock", "DO_NOT_TRACK": "1"}
        lab.git("config", f"url.{lab.base}/forge/.insteadOf", "https://github.com/")
        self.add_repository("team/app", "origin")

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        shutil.rmtree(self._folder)

    def add_repository(self, name, remote):
        self.lab.git("clone", "-q", "--bare", ".", str(self.path(name)))
        self.lab.git("--git-dir", str(self.path(name)), "config", "core.logAllRefUpdates", "true")
        self.git("symbolic-ref", "HEAD", "refs/heads/main", repository=name)
        self.lab.git("remote", "add", remote, f"https://github.com/{name}.git")
        self.lab.git("fetch", "-q", remote)

    def path(self, name="team/app"):
        return self.lab.base / f"forge/{name}.git"

    def git(self, *args, repository="team/app"):
        return self.lab.git("--git-dir", str(self.path(repository)), *args)

    def tip(self, branch, repository="team/app"):
        return self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}", repository=repository)

    def pushes(self, branch):
        """Each commit that the branch has been moved to, oldest first."""
        return self.git("reflog", "show", "--format=%H", f"refs/heads/{branch}").split()[::-1]

    def commit(self, branch, files, message="A colleague's work", repository="team/app"):
        """Somebody else pushes a commit."""
        with tempfile.TemporaryDirectory(dir=self.lab.base) as clone:
            self.lab.git("clone", "-qb", branch, str(self.path(repository)), clone)
            for name, text in files.items():
                Path(clone, name).write_text(text)
            for command in (("add", "."), ("commit", "-qm", message), ("push", "-q")):
                self.lab.git("-C", clone, *command)
        return self.tip(branch, repository)

    def add_issue(self, title, body="", labels=()):
        number = next(self._numbers)
        url = f"https://github.com/team/app/issues/{number}"
        self.issues.append(
            {"number": number, "title": title, "body": body, "url": url, "labels": list(labels), "state": "OPEN"}
        )
        return self.issues[-1]

    def comment(self, pull, body, *, user="vera", kind="User", **place):
        """On a line, if it has a `path`, and else in the conversation."""
        comment = self._said(pull, body, user, kind) | place
        (pull.line_comments if place else pull.comments).append(comment)
        return comment

    def review(self, pull, state, body="", user="vera"):
        pull.reviews.append(self._said(pull, body, user, "User") | {"state": state})

    def check(self, pull, name, conclusion, log=None):
        """A job of GitHub Actions on the pull request's last commit. With no conclusion it is still running."""
        job = next(self._ids)
        self.checks.setdefault(self.head_of(pull), {})[name] = {
            "__typename": "CheckRun",
            "name": name,
            "checkSuite": {"workflowRun": {"workflow": {"name": "CI"}}},
            "status": "COMPLETED" if conclusion else "IN_PROGRESS",
            "conclusion": conclusion,
            "detailsUrl": f"https://github.com/{pull.repository}/actions/runs/7/job/{job}",
        }
        if log is not None:
            self.logs[job] = log

    def head_of(self, pull):
        if pull.state == "OPEN":
            pull.last_commit = self.tip(pull.head, pull.head_repository)
        return pull.last_commit

    def squash(self, pull):
        """Merge it as one commit, and delete its branch. It fails if that conflicts."""
        base = self.tip(pull.base)
        tree = self.git("merge-tree", "--write-tree", base, self.head_of(pull))
        self.git("update-ref", f"refs/heads/{pull.base}", self.git("commit-tree", tree, "-p", base, "-m", pull.title))
        pull.state = "MERGED"
        self.git("update-ref", "-d", f"refs/heads/{pull.head}")
        for issue in self.issues:
            if f"Closes {issue['url']}\n" in pull.body + "\n":
                issue["state"] = "CLOSED"

    def turn_down(self, pull):
        self.head_of(pull)
        pull.state = "CLOSED"

    def _said(self, pull, body, user, kind):
        number = next(self._ids)
        return {"id": number, "body": body, "user": {"login": user, "type": kind}, "html_url": f"{pull.url}#c{number}"}

    def answer_rest(self, url):
        """The status, the body and any headers."""
        parts = urlsplit(url)
        if found := re.fullmatch(r"/repos/[^/]+/[^/]+/actions/jobs/(\d+)/logs", parts.path):
            log = self.logs.get(int(found[1]))
            return (410, {"message": "Gone"}) if log is None else (200, log)
        found = re.fullmatch(r"/repos/([^/]+/[^/]+)/(pulls|issues)/(\d+)/(comments|reviews)", parts.path)
        if not found:
            return 404, {"message": "Not Found"}
        pull = self._pull(found[1], int(found[3]))
        entries = (
            pull.reviews if found[4] == "reviews" else pull.line_comments if found[2] == "pulls" else pull.comments
        )
        page = int(parse_qs(parts.query).get("page", ["1"])[0])
        link = f'<https://api.github.com{parts.path}?per_page={PAGE}&page={page + 1}>; rel="next"'
        return 200, entries[(page - 1) * PAGE : page * PAGE], {"Link": link} if len(entries) > page * PAGE else {}

    def answer_graphql(self, query, variables):
        operation = re.search(r"(?:query|mutation) (\w+)", query)[1]
        name = f"{variables.get('owner')}/{variables.get('repo') or variables.get('name')}"
        if not hasattr(self, f"_on_{operation}"):
            return {"errors": [{"message": f"The mock doesn't know {query} {variables}"}]}
        try:
            return {"data": getattr(self, f"_on_{operation}")(name, variables, query)}
        except ValueError as error:
            return {"errors": [{"message": str(error)}]}

    def _pull(self, repository, number):
        return next(pull for pull in self.pulls if (pull.repository, pull.number) == (repository, number))

    def _shown(self, pull):
        head = self.head_of(pull)
        contexts = {"nodes": list(self.checks.get(head, {}).values()), "pageInfo": {"hasNextPage": False}}
        return {
            "id": pull.url,
            "number": pull.number,
            "url": pull.url,
            "title": pull.title,
            "body": pull.body,
            "state": pull.state,
            "baseRefName": pull.base,
            "headRefName": pull.head,
            "headRefOid": head,
            "headRepositoryOwner": {"login": pull.head_repository.partition("/")[0]},
            "isCrossRepository": pull.head_repository != pull.repository,
            "reviewDecision": next((each["state"] for each in pull.reviews[::-1] if each["state"] != "COMMENTED"), ""),
            "statusCheckRollup": {"nodes": [{"commit": {"statusCheckRollup": {"contexts": contexts}}}]},
        }

    def _on_RepositoryInfo(self, name, variables, query):
        owner, _, short = name.partition("/")
        about = {"id": name, "name": short, "owner": {"login": owner}, "hasIssuesEnabled": True}
        return {"repository": about | {"viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}}

    def _on_PullRequestByNumber(self, name, variables, query):
        return {"repository": {"pullRequest": self._shown(self._pull(name, variables["pr_number"]))}}

    def _on_PullRequestForBranch(self, name, variables, query):
        nodes = self._open_pulls(name, variables["headRefName"])
        return {"repository": {"pullRequests": {"nodes": nodes}, "defaultBranchRef": {"name": "main"}}}

    def _on_PullRequestList(self, name, variables, query):
        nodes = self._open_pulls(name, variables["headBranch"])
        return {"repository": {"pullRequests": {"nodes": nodes, "totalCount": len(nodes), "pageInfo": {}}}}

    def _open_pulls(self, name, head):
        return [
            self._shown(pull) for pull in self.pulls if (pull.repository, pull.head, pull.state) == (name, head, "OPEN")
        ]

    def _on_PullRequestCreate(self, name, variables, query):
        given = variables["input"]
        repository = given["repositoryId"]
        owner, _, head = given["headRefName"].rpartition(":")
        source = f"{owner}/{repository.partition('/')[2]}" if owner else repository
        if not (self.tip(head, source) and self.tip(given["baseRefName"], repository)):
            raise ValueError("Head sha can't be blank, Base sha can't be blank")
        if self._open_pulls(repository, head):
            raise ValueError(f"A pull request already exists for {given['headRefName']}.")
        if len(given["body"]) > 65536 or len(given["title"]) > 256:
            raise ValueError("Body is too long (maximum is 65536 characters)")
        pull = Pull(repository, next(self._numbers), given["title"], given["body"], given["baseRefName"], source, head)
        self.pulls.append(pull)
        self.after_creating()
        return {"createPullRequest": {"pullRequest": {"id": pull.url, "url": pull.url}}}

    def _on_PullRequestUpdate(self, name, variables, query):
        given = variables["input"]
        pull = next(pull for pull in self.pulls if pull.url == given["pullRequestId"])
        pull.title = given.get("title", pull.title)
        pull.body = given.get("body", pull.body)
        return {"updatePullRequest": {"__typename": "UpdatePullRequestPayload"}}

    def _on_PullRequestProjectItems(self, name, variables, query):
        return {"repository": {"pullRequest": {"projectItems": {"nodes": [], "pageInfo": {"hasNextPage": False}}}}}

    def _on_SearchType_enumValues(self, name, variables, query):
        return {"SearchType": {"enumValues": [{"name": "ISSUE"}]}}

    def _on_IssueSearch(self, name, variables, query):
        quoted, bare = re.search(r'label:(?:("(?:\\.|[^"])*")|([^\s)]+))', variables["query"]).groups()
        label = bare or json.loads(quoted)
        found = [each for each in self.issues[::-1] if label in each["labels"] and each["state"] == "OPEN"]
        start = int(variables.get("after") or 0)
        nodes = [{key: each[key] for key in ("number", "title", "body", "url")} for each in found[start : start + PAGE]]
        more = {"hasNextPage": len(found) > start + PAGE, "endCursor": str(start + PAGE)}
        search = {"issueCount": len(found), "nodes": nodes, "pageInfo": more}
        return {"repository": {"hasIssuesEnabled": True}, "search": search}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        forge = self.server.forge
        forge.requests.append(self.path)
        self._send(*(forge.trouble or forge.answer_rest(self.path)))

    def do_POST(self):
        forge = self.server.forge
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        forge.requests.append(asked.get("query", self.path))
        if self.path != "/graphql":
            return self._send(404, {"message": "Not Found"})
        return self._send(*(forge.trouble or (200, forge.answer_graphql(asked["query"], asked.get("variables") or {}))))

    def _send(self, status, body, headers=None):
        is_text = isinstance(body, str)
        content = (body if is_text else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if is_text else "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass
