"""The steps of an attempt, and events.jsonl, in which a runner tells of them."""

from enum import StrEnum

from runs.files.documents import Document, Moment


class Step(StrEnum):
    IDLE = "Idle"
    ALLOCATE_ITER = "AllocateIter"
    CREATE_WORKTREE = "CreateWorktree"
    RUN_SETUP = "RunSetup"
    BUILD_PROMPT = "BuildPrompt"
    INVOKE_AGENT = "InvokeAgent"
    CAPTURE_DIFF = "CaptureDiff"
    RUN_TEARDOWN = "RunTeardown"
    SCORE = "Score"
    DECIDE = "Decide"
    MERGE = "Merge"
    DISCARD = "Discard"
    CLEANUP = "Cleanup"
    RECORD = "Record"
    CHECK_DEADLINE = "CheckDeadline"
    DONE = "Done"


class LoggedEvent(Document):
    seq: int
    ts: Moment
    kind: str = "step"  # or record, note, warning, stop
    iter: int | None = None
    step: str | None = None
    message: str = ""


STEP_WORDS = {
    Step.IDLE: "Starting",
    Step.ALLOCATE_ITER: "Open the attempt",
    Step.CREATE_WORKTREE: "Reset the checkout",
    Step.RUN_SETUP: "Setup",
    Step.BUILD_PROMPT: "Write the prompt",
    Step.INVOKE_AGENT: "Agent at work",
    Step.CAPTURE_DIFF: "Capture the change",
    Step.RUN_TEARDOWN: "Teardown",
    Step.SCORE: "Gate and score",
    Step.DECIDE: "Decide",
    Step.MERGE: "Keep the change",
    Step.DISCARD: "Discard the change",
    Step.CLEANUP: "Summarize",
    Step.RECORD: "Record",
    Step.CHECK_DEADLINE: "Check the limits",
    Step.DONE: "Done",
}
