"""A decision with its evidence, in the layout of Codex-Cli-Captain's attempt files."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from django.db.models import Max

from control import models
from control.captain.decision import PendingDecision
from control.models.cards import Origin
from control.models.missions import ENDED
from runs.card.records.folder import mission_folder
from runs.card.records.packet import Kind, Report
from runs.files.atomic import write_atomic

_OWNS = (
    "next_task_selection",
    "planned_row_materialization",
    "bounded_parallel_fanout",
    "blocked_work",
    "pending_card_updates",
)


def stop_reason(decision: PendingDecision) -> str:
    """Name what the decision did: the first of these that holds."""
    reasons = {
        "await_fan_in": decision.orders,
        "await_host_custom_subagent": decision.offered,
        "resolved": decision.status in ENDED,
        "captain_pending_follow_up_consumed": decision.took_up,
        "captain_replanned": decision.proposals,
        "captain_retry_selected": decision.reworked,
        "reclaimed_worker": decision.reclaimed,
        "collapsed_fan_in": decision.collapse,
    }
    return next((reason for reason, holds in reasons.items() if holds), "captain_checkpoint")


def source(decision: PendingDecision) -> str:
    """Name what led to the decision: the first of these that holds."""
    sources = {
        "planned_row_materialization": any(proposal.origin == Origin.PLAN for proposal in decision.proposals),
        "captain_follow_up_task_card": decision.took_up or decision.proposals,
        "bounded_parallel_fanout": decision.card and (decision.spec.lanes or decision.spec.best_of > 1),
        "compact_fan_in": decision.collapse,
        "blocked_work_reclaim": decision.reclaimed,
    }
    return next((name for name, holds in sources.items() if holds), "approved_longway_task_cards")


def evidence(
    decision: PendingDecision, row: models.Decision, before: str, after: dict[str, Any], ended_at: datetime
) -> dict[str, Any]:
    """The content of the decision's file."""
    card = decision.card
    key = card and card.key
    first = next(iter(decision.orders), None)
    agent = first and first.agent
    results = [
        {"attempt_id": attempt.id, "lane": attempt.lane, **_without_context(attempt.report)}
        for attempt in decision.consumed
        if attempt.report
    ]
    collapse = decision.collapse
    collapsed: Any = collapse and {
        "fan_in_id": row.fan_in_id,
        "collapsed_at": row.made_at.isoformat(),
        **collapse.counts,
        "summary": collapse.summary,
        "thread_ids": [str(lane.attempt) for lane in collapse.lanes if lane.attempt],
    }
    then = {"next_step_after_attempt": after["next_step"], "can_advance_after_attempt": after["can_advance"]}
    envelope: Any = collapsed and {
        "schema": "ccc.consumed_worker_result_envelope.v1",
        "source": "collapsed_fan_in",
        "task_card_id": key,
        "decision": {"stop_reason": row.stop_reason, **then},
        "collapsed_fan_in": collapsed,
        "envelope_present": True,
        "worker_result_envelope": {"lanes": row.fan_in and row.fan_in.lanes, "results": results},
        "captain_consumed_for_decision": True,
    }
    verdict = collapsed and {"action": _action_after_fan_in(decision), "summary": row.summary}
    planned = [proposal.spec.key for proposal in decision.proposals if proposal.origin == Origin.PLAN]
    follow_ups = [
        {"task_card_id": proposal.spec.key, "title": proposal.spec.title}
        for proposal in decision.proposals
        if proposal.origin != Origin.PLAN
    ]
    is_outside = bool(card and decision.spec.is_external and not decision.progress.runs_locally)
    return {
        "attempt_id": f"attempt-{row.number:04}",
        "entrypoint": "pawl.captain",
        "run_id": str(row.mission_id),
        "task_card_id": key,
        "started_at": row.made_at.isoformat(),
        "completed_at": ended_at.isoformat(),
        "requested_progression_mode": decision.snapshot.definition.progression,
        "starting_next_step": before,
        "codex_bin": agent.preset or agent.command if agent else None,
        "dispatch_policy": {
            "preferred_execution_mode": "external" if is_outside else "local",
            "subagent_available": is_outside,
            "codex_exec_dispatch_allowed": not is_outside,
        },
        "scheduler_decision": {
            "schema": "ccc.scheduler_decision.v1",
            "decision_source": row.source,
            "starting_next_step": before,
            "post_fan_in_next_step": after["next_step"] if collapse else None,
            **then,
            "selected_task_card_id": key,
            "selected_role": (first and first.role) or None,
            "selected_agent_id": agent and agent.label,
            "selected_planned_row": {"keys": planned} if planned else None,
            "parallel": _parallel(decision),
            "blocked": {
                "reclaimed_target_count": int(decision.reclaimed),
                "retry_current_specialist": decision.reworked,
            },
            "action": decision.action,
            "post_fan_in_captain_decision": verdict,
            "consumed_worker_result_envelope": envelope,
            "owns": dict.fromkeys(_OWNS, True),
        },
        "post_fan_in_captain_decision": verdict,
        "consumed_worker_result_envelope": envelope,
        "consumed_results": results,
        "stop": {"reason": row.stop_reason, "summary": row.summary},
        "launch_result": first and {"kind": Kind(first.kind), "attempt_ids": _dispatched_ids(row)},
        "reclaimed_targets": [str(attempt.id) for attempt in decision.consumed if decision.reclaimed],
        "collapsed_fan_in": collapsed,
        "consumed_pending_follow_up": {"task_card_id": key, "title": card.title} if card and decision.took_up else None,
        "follow_up_task_card": {**follow_ups[0], "all": follow_ups} if follow_ups else None,
        "steps": [
            {
                "step_number": 1,
                "command": decision.action,
                "before": {"next_step": before, "can_advance": True},
                "after": after,
                "summary": row.summary,
            }
        ],
    }


def _action_after_fan_in(decision: PendingDecision) -> str:
    if decision.reworked:
        return "rework"
    return "ask" if decision.questions else "advance"


def _parallel(decision: PendingDecision) -> dict[str, Any]:
    lanes = decision.collapse.lanes if decision.collapse else decision.progress.lanes
    required = [lane.id for lane in lanes if lane.id and decision.lane_spec(lane).required]
    mode = "single"
    if required:
        mode = "lanes" if decision.spec.lanes else "best_of"
    return {"candidate_count": len(lanes), "required_lane_ids": required, "mode": mode}


def _dispatched_ids(row: models.Decision) -> list[int]:
    return list(row.dispatched.values_list("pk", flat=True))


def export(row: models.Decision) -> None:
    """Write the decision's file."""
    folder = _folder(row.mission_id)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomic(folder / f"attempt-{row.number:04}.json", json.dumps(row.record, indent=2) + "\n", durable=False)


def export_if_possible(row: models.Decision) -> None:
    """Do `export`. If the disk refuses, `export_missing` makes up for it, or says why it can't."""
    with suppress(OSError):
        export(row)


def export_missing(checked: dict[int, int]) -> None:
    """Write the files that a crash or another server kept from this disk. `checked` notes how far each is known."""
    for mission, count in models.Decision.objects.order_by().values_list("mission").annotate(Max("number")):
        if count != checked.get(mission):
            present = {path.name for path in _folder(mission).glob("*.json") if path.stat().st_size}
            missing = [number for number in range(1, count + 1) if f"attempt-{number:04}.json" not in present]
            for row in models.Decision.objects.filter(mission=mission, number__in=missing):
                export(row)
            checked[mission] = count


def _folder(mission: int) -> Path:
    return mission_folder(mission) / "orchestration/attempts"


def _without_context(report: Report) -> dict[str, Any]:
    hidden: dict[str, Any] = {"context": True, "cards": True, "result": {"follow_ups"}}
    return dict(report.model_dump(mode="json", exclude=hidden, exclude_defaults=True))
