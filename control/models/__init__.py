from control.models.accounts import AuditEntry, Invite, Role, Token, User
from control.models.artifacts import Artifact
from control.models.attempts import Attempt
from control.models.branch_moves import BranchMove
from control.models.cards import TaskCard
from control.models.commands import Command
from control.models.decisions import Decision
from control.models.events import Event
from control.models.experiments import Experiment
from control.models.failures import ItemFailure
from control.models.fan_ins import FanIn
from control.models.inquiries import Inquiry
from control.models.missions import Mission
from control.models.notifications import Delivery, Destination, Notice
from control.models.projects import Project
from control.models.questions import Question
from control.models.removals import Removal, RemovedSpend
from control.models.request_places import RequestPlace
from control.models.retention import Retention
from control.models.reviews import Review
from control.models.routes import Route
from control.models.schedules import ScheduledWork
from control.models.submissions import Submission
from control.models.suggestions import Suggestion
from control.models.workers import Worker

__all__ = [
    "Artifact",
    "Attempt",
    "AuditEntry",
    "BranchMove",
    "Command",
    "Decision",
    "Delivery",
    "Destination",
    "Event",
    "Experiment",
    "FanIn",
    "Inquiry",
    "Invite",
    "ItemFailure",
    "Mission",
    "Notice",
    "Project",
    "Question",
    "Removal",
    "RemovedSpend",
    "RequestPlace",
    "Retention",
    "Review",
    "Role",
    "Route",
    "ScheduledWork",
    "Submission",
    "Suggestion",
    "TaskCard",
    "Token",
    "User",
    "Worker",
]
