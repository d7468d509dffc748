"""Rows in and out of a database, through the models of one migration and never today's: rows.py dump|load

The first line of the text names the migration, and each other line is `[MODEL, FIELDS]`.
"""

import json
import os
import sys

import django
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor


def dump():
    loader = MigrationExecutor(connection).loader
    (migration,) = loader.graph.leaf_nodes("control")
    print(json.dumps(migration))
    for model in loader.project_state(migration).apps.get_app_config("control").get_models():
        for row in model.objects.order_by("pk").values():
            print(json.dumps([model.__name__, row], default=lambda time: time.isoformat(), separators=(",", ":")))


def load():
    migration, *rows = map(json.loads, sys.stdin)
    executor = MigrationExecutor(connection)
    others = [node for node in executor.loader.graph.leaf_nodes() if node[0] != "control"]
    executor.migrate([tuple(migration), *others])
    app = executor.loader.project_state(tuple(migration)).apps.get_app_config("control")
    with transaction.atomic(), connection.cursor() as cursor:
        for name, fields in rows:
            app.get_model(name)(**fields).save_base(raw=True)  # raw, so that times are not set anew
        for statement in connection.ops.sequence_reset_sql(no_style(), list(app.get_models())):
            cursor.execute(statement)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "control.settings"
    django.setup()
    {"dump": dump, "load": load}[sys.argv[1]]()
