from control.models.accounts import AuditEntry, Invite, Role, Token, User
from control.models.attempts import Attempt
from control.models.events import Event
from control.models.experiments import Experiment
from control.models.fan_ins import FanIn
from control.models.notifications import Delivery, Destination, Notice
from control.models.projects import Project
from control.models.retention import Retention

__all__ = [
    "Attempt",
    "AuditEntry",
    "Delivery",
    "Destination",
    "Event",
    "Experiment",
    "FanIn",
    "Invite",
    "Notice",
    "Project",
    "Retention",
    "Role",
    "Token",
    "User",
]
