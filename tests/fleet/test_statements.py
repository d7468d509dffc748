"""What Pawl adds to its statements for PostgreSQL."""

import pytest
from django.db import connection

from control import statements
from control.models import Worker


def limits():
    with connection.cursor() as cursor:
        names = ("lock_timeout", "statement_timeout", "idle_in_transaction_session_timeout")
        cursor.execute("SELECT current_setting(%s), current_setting(%s), current_setting(%s)", names)
        return cursor.fetchone()


def test_the_limits_come_with_each_statement_and_leave_nothing_in_the_session(transactional_db):
    assert limits() == ("25s", "2min", "10s")
    with statements.passing_over_locks():
        assert limits() == ("100ms", "2min", "10s")
    with statements.without_limits():
        assert limits() == ("0", "0", "0")


@pytest.mark.parametrize(
    ("text", "stored"),
    [("a\0b", "a\ufffdb"), ("\\\0", "\\\ufffd"), ("\ud800", "\ufffd"), ("\\u0000", "\\u0000"), ("%s é", "%s é")],
)
def test_any_text_can_be_stored(db, text, stored):
    Worker.objects.create(name=text, width=1, labels=[text], stalls={text: text})
    assert Worker.objects.values_list("name", "labels", "stalls").get() == (stored, [stored], {stored: stored})
