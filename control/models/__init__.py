from control.models.accounts import AuditEntry, Role, Token, User
from control.models.attempts import Attempt
from control.models.events import Event
from control.models.experiments import Experiment
from control.models.fan_ins import FanIn
from control.models.projects import Project

__all__ = ["Attempt", "AuditEntry", "Event", "Experiment", "FanIn", "Project", "Role", "Token", "User"]
