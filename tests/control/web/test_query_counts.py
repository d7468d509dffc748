import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from control.models import Project
from tests.support import crowd


@pytest.mark.slow
def test_no_page_or_list_asks_more_of_the_database_as_rows_are_added(client, owner, tmp_path):
    project = Project.objects.create(path=str(tmp_path))

    def counts(size):
        for _ in range(size):
            runs = crowd.add_experiment(project, 2 * size), crowd.add_mission(project, size, waits=True)
        found = []
        for address in crowd.addresses(*runs):
            with CaptureQueriesContext(connection) as queries:
                assert client.get(address).status_code == 200, address
            found.append((address, len(queries)))
        return found

    # A list reads no rows if it is empty, and needs no count if it fits one page.
    grown = [
        (address, few, many) for (_, few), (address, many) in zip(counts(1), counts(5), strict=True) if many > few + 2
    ]
    assert grown == []
