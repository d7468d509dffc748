"""Who may act."""

from django.core.exceptions import PermissionDenied

from control.models import Role, User


def require(user: User, role: Role) -> None:
    if not user.holds(role):
        standing = f"has the {user.role} role" if user.is_active else "is deactivated"
        raise PermissionDenied(f"{user} {standing}, and this needs the {role} role. Ask an admin for it.")


def require_operator(user: User) -> None:
    require(user, Role.OPERATOR)


def require_admin(user: User) -> None:
    require(user, Role.ADMIN)
