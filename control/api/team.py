from datetime import datetime

from django.contrib import auth
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from control import installation
from control.api.common import ApiRequest, Paged
from control.models import Invite, Role, Token, User
from control.services import accounts, team

router = Router(tags=["team"])


class UserOut(Schema):
    id: int
    username: str
    role: Role
    is_active: bool
    last_login: datetime | None


class UserIn(Schema):
    role: Role | None = None
    is_active: bool | None = Field(None, description="False also ends their password, sessions and tokens.")


class PasswordIn(Schema):
    password: str
    current: str = Field("", description="Needed once there is one.")


class TokenIn(Schema):
    name: str = ""


class TokenOut(Schema):
    id: int
    user_id: int
    name: str
    created_at: datetime
    used_at: datetime | None


class NewToken(TokenOut):
    token: str = Field(description="Shown this once.")


class InviteIn(Schema):
    role: Role
    note: str = ""


class InviteOut(Schema):
    id: int
    role: Role
    note: str
    expires_at: datetime


class LinkOut(Schema):
    link: str = Field(description="Shown this once.")


class NewInvite(InviteOut, LinkOut):
    pass


@router.get("me", response=UserOut)
def me(request: ApiRequest) -> User:
    return request.user


@router.post("me/password", response={204: None})
def set_password(request: ApiRequest, body: PasswordIn) -> Status[None]:
    """Signs your other sessions out. Tokens stay."""
    accounts.change_password(request.user, body.password, body.current)
    if request.session.get(auth.SESSION_KEY) == str(request.user.pk):
        auth.update_session_auth_hash(request, request.user)
    return Status(204, None)


@router.get("me/tokens", response=list[TokenOut])
@paginate(Paged)
def list_own_tokens(request: ApiRequest) -> QuerySet[Token]:
    return accounts.api_tokens().filter(user=request.user)


@router.post("me/tokens", response={201: NewToken})
def add_token(request: ApiRequest, body: TokenIn | None = None) -> dict[str, object]:
    token, secret = accounts.add_own_token(request.user, body.name if body else "")
    return TokenOut.from_orm(token).model_dump() | {"token": secret}


@router.delete("me/tokens/{int:pk}", response={204: None})
def revoke_own_token(request: ApiRequest, pk: int) -> Status[None]:
    accounts.revoke_token(get_object_or_404(accounts.api_tokens(), pk=pk, user=request.user), request.user)
    return Status(204, None)


@router.get("tokens", response=list[TokenOut])
@paginate(Paged)
def list_tokens(request: ApiRequest) -> QuerySet[Token]:
    """Everyone's."""
    return accounts.api_tokens()


@router.delete("tokens/{int:pk}", response={204: None})
def revoke_token(request: ApiRequest, pk: int) -> Status[None]:
    accounts.revoke_token(get_object_or_404(accounts.api_tokens(), pk=pk), request.user)
    return Status(204, None)


@router.get("users", response=list[UserOut])
@paginate(Paged)
def list_users(request: ApiRequest) -> QuerySet[User]:
    return User.objects.order_by("id")


@router.patch("users/{int:pk}", response=UserOut)
def change_user(request: ApiRequest, pk: int, body: UserIn) -> User:
    return team.change(get_object_or_404(User, pk=pk), role=body.role, is_active=body.is_active, by=request.user)


@router.post("users/{int:pk}/sign-in-link", response={201: LinkOut})
def sign_in_link(request: ApiRequest, pk: int) -> dict[str, str]:
    """It works once, within a day, and lets them set a new password."""
    return {"link": installation.link(team.sign_in_link(get_object_or_404(User, pk=pk), by=request.user))}


@router.get("invites", response=list[InviteOut])
@paginate(Paged)
def list_invites(request: ApiRequest) -> QuerySet[Invite]:
    return Invite.objects.open_at(timezone.now())


@router.post("invites", response={201: NewInvite})
def add_invite(request: ApiRequest, body: InviteIn) -> dict[str, object]:
    """A link that makes one account, within 7 days."""
    invite, path = team.invite(body.role, body.note, by=request.user)
    return InviteOut.from_orm(invite).model_dump() | {"link": installation.link(path)}


@router.delete("invites/{int:pk}", response={204: None})
def revoke_invite(request: ApiRequest, pk: int) -> Status[None]:
    team.revoke_invite(get_object_or_404(Invite, pk=pk), by=request.user)
    return Status(204, None)
