"""The tools' replies: the API's answers as a few lines of text. Each list and each long text has a bound."""

from collections.abc import Callable
from typing import Any

from runs.agents.usage import Spend, format_usd
from runs.card.records.measurement import CardMeasurement
from runs.experiment.records.formatting import gain_words
from runs.experiment.results.headline import Headline
from runs.files.text import join_truncated, printable, table, visible
from runs.scoring.scores import format_score

Answer = dict[str, Any]  # of the API
PART_CHARS = 12_000
_LINE_CHARS = 160
_TESTS = {True: "its tests fail without it", False: "its tests pass without it too", None: ""}


def overview(runs: Answer, projects: list[Answer], offered: Answer, waiting: Answer) -> str:
    names = {project["id"]: project["name"] for project in projects}
    parts = [
        _listed(runs, lambda run: _run_line(run, names.get(run["project_id"], "")))
        or "No runs. A repository's runs are here once `pawl serve` has been started in it.",
        _headed("Cards for an outside agent:", _listed(offered, _offer_line)),
        _headed("Waiting for a person:", _listed(waiting, _waiting_line)),
    ]
    return "\n\n".join(filter(None, parts))


def experiment(found: Answer, attempts: Answer) -> str:
    headline = Headline.model_validate(found["headline"])
    return table(
        {
            "experiment": f"{found['id']}, {_line(found['name'])}",
            "status": _status(found),
            "gain": headline.comparison_words if headline.words else "none",
            "warning": "\n".join(map(_line, filter(None, [headline.warning, *found["problems"][:5]]))),
            "spent": _spent(found),
            **_branch_rows(found),
            "attempts": _listed(attempts, _attempt_line),
        }
    )


def mission(found: Answer, cards: Answer, waiting: Answer) -> str:
    return table(
        {
            "mission": f"{found['id']}, {_line(found['title'])}",
            "status": _status(found),
            "warning": "\n".join(map(_line, found["warnings"][:5])),
            "spent": _spent(found["spent"]),
            **_branch_rows(found),
            "cards": _listed(cards, _card_line),
            "waiting": _listed(waiting, _waiting_line),
        }
    )


def card(found: Answer, waiting: list[Answer]) -> str:
    """Its task is given whole, since an outside agent works from it."""
    progress = found["progress"]
    return table(
        {
            "card": f"{found['id']}, {found['key']} of mission {found['mission_id']}: {visible(found['title'])}",
            "state": found["state"] + (f": {_line(found['reason'])}" if found["reason"] else ""),
            "claimed by": "" if found["commit"] else progress["claimed_by"],
            "brief": visible(found["brief"]),
            "acceptance": visible(found["spec"]["acceptance"]),
            "paths": " ".join(found["spec"]["paths"]),
            "tests": "they must fail without the change" if found["tests_first"] else "",
            "objective": _objective(found["spec"]["objective"]),
            "finding": shortened("\n".join(lane["finding"] for lane in progress["strands"] if lane["finding"]), 3000),
            "answers": shortened("\n".join(progress["answers"]), 3000),
            "landed": _evidence(found) if found["commit"] else "",
            "waiting": "\n".join(map(_waiting_line, waiting)),
        }
    )


def mission_receipt(found: Answer, done: Answer) -> str:
    return table(
        {
            "mission": f"{found['id']}, {_line(found['title'])}",
            "status": _status(found),
            "landed": _listed(done, lambda each: f"{_card_line(each)}\n  {_evidence(each)}") or "nothing",
            "warning": "\n".join(map(_line, found["warnings"][:5])),
            "spent": _spent(found["spent"]),
            **_branch_rows(found),
        }
    )


def proposal(suggestion: Answer) -> str:
    if suggestion["state"] == "proposed":
        return "It is in the Inbox. Nothing runs until a person approves it."
    words = f"This was proposed before, and {suggestion['state']} by {suggestion['decided_by']}"
    if suggestion["mission_id"]:
        return f"{words}. It is mission {suggestion['mission_id']}."
    return f"{words}: {_line(suggestion['reason'])}" if suggestion["reason"] else f"{words}."


def part_of(diff: str, offset: int) -> str:
    """The diff from `offset` on, as far as whole lines fit, and how to get the rest."""
    if offset >= len(diff):
        return f"The diff ends at offset {len(diff)}." if diff else "There is no change."
    end = offset + PART_CHARS
    if end >= len(diff):
        return printable(diff[offset:])
    end = diff.rfind("\n", offset, end) + 1 or end
    return f"{printable(diff[offset:end])}\n[{len(diff) - end:,} more characters. Go on with offset={end}.]"


def shortened(text: str, most: int = PART_CHARS) -> str:
    """Both ends of a long text, since a log's verdict is at its end."""
    text = visible(text)
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[{len(text) - most:,} characters are left out.]\n{text[-most // 2 :]}"


def _listed(page: Answer, line_of: Callable[[Answer], str]) -> str:
    lines = [line_of(item) for item in page["items"]]
    if more := page["count"] - len(lines):
        lines.append(f"and {more} more")
    return "\n".join(lines)


def _headed(heading: str, lines: str) -> str:
    return f"{heading}\n{lines}" if lines else ""


def _line(text: str) -> str:
    text = " ".join(visible(text).split())
    return text if len(text) <= _LINE_CHARS else f"{text[:_LINE_CHARS]}…"


def _joined(*facts: str) -> str:
    return ", ".join(filter(None, facts))


def _run_line(run: Answer, project: str) -> str:
    gain = gain_words(run["gain"]) if run["gain"] else ""
    if gain and run["is_implausible"]:
        gain += " (implausible)"
    cost = "" if run["usd"] is None else f"{format_usd(run['usd'])} {run['cost_basis']}"
    return f"{run['kind']} {run['id']} in {_line(project)} [{_joined(run['status'], gain, cost)}] {_line(run['name'])}"


def _card_line(found: Answer) -> str:
    return f"card {found['id']} [{found['state']}] {_line(found['title'])}"


def _offer_line(found: Answer) -> str:
    claim = f"claimed by {found['claimed_by']}" if found["claimed_by"] else "free"
    return f"card {found['id']} of mission {found['mission_id']} [{claim}] {_line(found['title'])}"


def _waiting_line(item: Answer) -> str:
    of_mission = f" of mission {item['mission_id']}" if item["mission_id"] else ""
    return f"{item['kind']}{of_mission}: {_line(item['title'])}"


def _attempt_line(attempt: Answer) -> str:
    score = "" if attempt["score"] is None else format_score(attempt["score"], attempt["unit"])
    facts = _joined(f"number {attempt['number']}", attempt["outcome"] or "running", score)
    return f"attempt {attempt['id']} [{facts}] {_line(attempt['summary'] or attempt['notes'])}".rstrip()


def _status(run: Answer) -> str:
    return ": ".join(filter(None, (run["status"], _line(run["status_message"] or run.get("stop_reason", "")))))


def _spent(figures: Answer) -> str:
    return Spend.model_validate(figures).words


def _branch_rows(run: Answer) -> dict[str, str]:
    behind = f"{run['behind']} behind {run['target']}" if run["behind"] else ""
    conflicts = f"conflicts in {_line(join_truncated(run['conflicts']))}" if run["conflicts"] else ""
    return {
        "branch": _joined(run["branch"], behind, conflicts),
        "delivered": _joined(run["pull_request"], run["pull_request_state"]),
    }


def _objective(objective: Answer | None) -> str:
    if objective is None:
        return ""
    return f"{'lower' if objective['direction'] == 'min' else 'raise'} the score of: {objective['command']}"


def _evidence(done: Answer) -> str:
    """What is on record for a card that is done."""
    if not done["commit"]:
        return "no change"
    part = f"only a part, with the rest in {done['remainder']}" if done["remainder"] else ""
    approval = "approved by a person" if done["progress"]["approved"] else ""
    review = done["review"] or "not audited"
    words = _joined(f"as {done['commit'][:10]}", part, review, approval, _TESTS[done["tests_fail_without_change"]])
    figures = CardMeasurement.model_validate(done["measurement"]).for_a_prompt if done["measurement"] else ""
    return "\n  ".join([words, *done["tests_warning"].splitlines(), *figures.splitlines()])
