"""What the forge says of a pull request: its state, its checks and its comments."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field

from control.delivery.forge import ForgeRepository
from control.delivery.gh import ForgeGoneError, ForgeUnusableError, Gh
from control.models.deliverable import PullRequestState
from runs.files.text import visible

_FIELDS = "state,title,body,headRefOid,reviewDecision,statusCheckRollup"
_FAILURES = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_UNFINISHED = ("", "PENDING", "EXPECTED", "ACTION_REQUIRED")

MaybeText = Annotated[str, BeforeValidator(lambda text: text or "")]
ShownText = Annotated[MaybeText, AfterValidator(visible)]
WebAddress = Annotated[ShownText, AfterValidator(lambda url: url if re.fullmatch(r"https?://\S+", url) else "")]


class CheckState(StrEnum):
    FAILED = "failed"
    PENDING = "pending"
    PASSED = "passed"
    SKIPPED = "skipped"  # or cancelled


class ForgeCheck(BaseModel):
    """A job of GitHub Actions, or a status that another service has posted."""

    name: ShownText = Field("", validation_alias=AliasChoices("name", "context"))
    workflow: ShownText = Field("", validation_alias="workflowName")
    result: MaybeText = Field("", validation_alias=AliasChoices("conclusion", "state"))
    url: WebAddress = Field("", validation_alias=AliasChoices("detailsUrl", "targetUrl"))
    started_at: MaybeText = Field("", validation_alias="startedAt")

    @property
    def label(self) -> str:
        return " ".join(" / ".join(filter(None, (self.workflow, self.name))).split())[:200]

    @property
    def state(self) -> CheckState:
        if self.result in _FAILURES:
            return CheckState.FAILED
        if self.result in _UNFINISHED:
            return CheckState.PENDING
        return CheckState.PASSED if self.result == "SUCCESS" else CheckState.SKIPPED


class PullRequestView(BaseModel):
    state: Annotated[PullRequestState, BeforeValidator(lambda state: str(state).lower())]
    title: MaybeText = ""
    body: MaybeText = ""
    head: Annotated[MaybeText, Field(pattern="^[0-9a-f]{0,64}$")] = Field("", validation_alias="headRefOid")
    review: ShownText = Field("", validation_alias="reviewDecision")
    check_runs: list[ForgeCheck] | None = Field(None, validation_alias="statusCheckRollup")

    @property
    def checks(self) -> list[ForgeCheck]:
        """The latest run of each check, the failed ones first."""
        latest = {check.label: check for check in sorted(self.check_runs or [], key=lambda check: check.started_at)}
        return sorted(latest.values(), key=lambda check: (list(CheckState).index(check.state), check.label))


class Commenter(BaseModel):
    login: ShownText = ""
    type: str = "User"


class ForgeComment(BaseModel):
    """A comment on a line, one in the conversation, or the text of a review."""

    kind: Literal["line", "conversation", "review"] = "line"
    id: int
    body: ShownText = ""
    user: Commenter | None = None  # None for an account that is deleted
    url: WebAddress = Field("", validation_alias="html_url")
    verdict: MaybeText = Field("", validation_alias="state")
    path: ShownText = ""
    line: int | None = None
    original_line: int | None = None
    diff_hunk: ShownText = ""
    in_reply_to_id: int | None = None


class OpenedPullRequest:
    """A pull request, by its address."""

    def __init__(self, root: Path, url: str, tag: str = "") -> None:
        self.url = url
        address = urlsplit(url)
        found = re.fullmatch(r"/([^/]+)/([^/]+)/pull/(\d+)", address.path)
        self._number = found[3] if found else ""
        self._gh = Gh(root, ForgeRepository(address.netloc, found[1], found[2]) if found else None, tag)

    def view(self) -> PullRequestView:
        return self._gh.read(PullRequestView, "pr", "view", self.url, f"--json={_FIELDS}")

    def edit(self, title: str, body: str) -> None:
        self._gh("pr", "edit", self.url, f"--title={title}", "--body-file", "-", stdin=body)

    def comments(self) -> list[ForgeComment]:
        if not self._number:
            raise ForgeUnusableError(f"{self.url} is not the address of a pull request on GitHub.")
        paths = {
            "review": f"pulls/{self._number}/reviews",
            "line": f"pulls/{self._number}/comments",
            "conversation": f"issues/{self._number}/comments",
        }
        return [
            comment.model_copy(update={"kind": kind})
            for kind, path in paths.items()
            for comment in self._gh.read_pages(ForgeComment, path)
        ]

    def log_of(self, check: ForgeCheck) -> str:
        """Empty if the log has expired, or the check is another service's: no address of a check's is ever called."""
        job = re.search(r"/actions/runs/\d+/jobs?/(\d+)", check.url)
        try:
            return self._gh.read_log(f"actions/jobs/{job[1]}/logs") if job else ""
        except ForgeGoneError:
            return ""
