"""Starting Django for a command, on an up-to-date database."""

import os

from control import installation
from runs.errors import PawlError
from runs.files import lock
from runs.home import pawl_home


def boot(address: str = "") -> None:
    import django
    from django.core.management import call_command
    from django.db import DatabaseError

    installation.secret_key()
    os.environ.update(DJANGO_SETTINGS_MODULE="control.settings", PAWL_ADDRESS=address)
    django.setup()
    database = pawl_home() / "pawl.sqlite3"
    database.touch(mode=0o600)  # it holds the sessions
    held = lock.acquire(pawl_home() / "migrate.lock", patience=600)
    if not held:
        raise PawlError(f"{database}: another pawl is still upgrading it. Wait for that one, then try again.")
    with held:
        try:
            call_command("migrate", verbosity=0, skip_checks=True)
        except DatabaseError as error:
            raise PawlError(f"{database}: {error}. Free some space, or restore the file from a backup.") from None
