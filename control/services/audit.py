"""Who may act, and the record that they did."""

from django.core.exceptions import PermissionDenied

from control.models import AuditEntry, User
from runs.files.text import printable


def require_operator(user: User) -> None:
    if not user.can_operate:
        raise PermissionDenied(f"{user} is a viewer, and this needs the operator role. Ask an admin for it.")


def record(by: User | str, action: str, target: object, detail: str = "") -> None:
    AuditEntry.objects.create(actor=str(by), action=action, target=str(target), detail=printable(detail))
