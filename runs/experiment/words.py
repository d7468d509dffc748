"""The files' names for things, said plainly for people."""

from runs.agents.failures import Failure
from runs.experiment.state import State, Step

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


def gain_words(gain: float) -> str:
    return f"{abs(gain):.1%} {'better' if gain >= 0 else 'worse'}"


def waiting_words(state: State) -> str:
    if not state.waiting_until:
        return ""
    what = "quota" if state.waiting_for is Failure.RATE_LIMITED else "the provider"
    return f"waiting for {what} until {state.waiting_until.astimezone():%Y-%m-%d %H:%M:%S %Z}"
