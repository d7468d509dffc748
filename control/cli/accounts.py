"""Commands for users and tokens. Whoever can run them can read PAWL_HOME, so they ask for nothing."""

from enum import StrEnum
from typing import Annotated

import typer

from control import installation
from control.cli.boot import boot

app = typer.Typer()
users = typer.Typer(help="Accounts.", no_args_is_help=True)
tokens = typer.Typer(help="API tokens.", no_args_is_help=True)
app.add_typer(users, name="user")
app.add_typer(tokens, name="token")


class RoleName(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"


@users.command("add")
def add_user(
    name: str,
    role: Annotated[RoleName | None, typer.Option(case_sensitive=False, help="A new user is a viewer.")] = None,
) -> None:
    """Make an account, or change one's role, and print a one-time sign-in link."""
    boot()
    from control.services import accounts, audit

    user = accounts.add_user(name, role)
    path = accounts.sign_in_path(user)
    audit.record(audit.COMMAND_LINE, "user.link_issued", user)
    for origin in installation.addresses():
        print(origin + path)


@tokens.command("add")
def add_token(name: str, purpose: Annotated[str, typer.Option("--for", help="What it is for.")] = "") -> None:
    """Print a new API token for an existing user."""
    boot()
    from control.services import accounts

    print(accounts.add_token(name, purpose))
