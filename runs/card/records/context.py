"""context.json: where a card stands, carried from one attempt at it to the next."""

import os
from enum import StrEnum
from typing import Any

from pydantic import Field

from runs.card.records.packet import End, Kind, Packet, Report
from runs.files.documents import Document, Moment, now

_REMEMBERED = 200


class ContextState(StrEnum):
    CREATED = "CREATED"
    WORKER_EXECUTING = "WORKER_EXECUTING"
    AUDIT_PENDING = "AUDIT_PENDING"
    AUDITOR_EXECUTING = "AUDITOR_EXECUTING"
    REITERATION_PENDING = "REITERATION_PENDING"
    RECOVERY_PENDING = "RECOVERY_PENDING"
    COMPLETED = "COMPLETED"
    REJECTED = "REJECTED"
    FAILED = "FAILED"
    INTERRUPTED = "INTERRUPTED"


class Transition(Document):
    state: ContextState
    ts: Moment = Field(default_factory=now)
    pid: int | None = None
    reason: str = ""


class Context(Document):
    version: int = 1
    state: ContextState = ContextState.CREATED
    iteration_count: int = 0
    max_iterations: int = 3
    created_at: Moment = Field(default_factory=now)
    updated_at: Moment = Field(default_factory=now)
    history: list[Transition] = []
    worker_result: dict[str, Any] | None = None
    auditor_result: dict[str, Any] | None = None
    metadata: dict[str, Any] = {}
    variables: dict[str, Any] = {}

    def enter(self, state: ContextState, reason: str) -> None:
        self.state = state
        self.updated_at = now()
        self.history = [*self.history[1 - _REMEMBERED :], Transition(state=state, pid=os.getpid(), reason=reason[:300])]


def state_after(packet: Packet, report: Report) -> ContextState:
    kind = packet.kind
    if kind is Kind.SCREEN:  # which is no audit, however it ends
        return ContextState.AUDIT_PENDING
    if report.end is End.COMPLETE:
        return (
            ContextState.COMPLETED if kind in (Kind.PLAN, Kind.REVIEW) or packet.message else ContextState.AUDIT_PENDING
        )
    return {
        End.STOPPED: ContextState.INTERRUPTED,
        End.PROVIDER: ContextState.INTERRUPTED,
        End.BAD_CHECKS: ContextState.INTERRUPTED,
        End.LOST: ContextState.FAILED,
        End.BLOCKED: ContextState.FAILED,
        End.BASE_RED: ContextState.FAILED,
        End.IMPOSSIBLE: ContextState.REJECTED,
        End.CRASHED: ContextState.RECOVERY_PENDING,
        End.UNCLEAR: ContextState.AUDIT_PENDING if kind is Kind.REVIEW else ContextState.REITERATION_PENDING,
    }.get(report.end, ContextState.REITERATION_PENDING)
