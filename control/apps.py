from django.apps import AppConfig
from django.db.backends.signals import connection_created

from control import statements


class ControlConfig(AppConfig):
    name = "control"

    def ready(self) -> None:
        connection_created.connect(statements.watch_over)
