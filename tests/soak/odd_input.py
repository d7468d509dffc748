"""Values that a database can't hold, in every field and query of the API."""

import json
import re

from django.db import transaction

from control.api.root import api
from control.fleet import heartbeat
from control.models import Question
from control.services import accounts, missions, projects
from tests.support.missions import card, definition

ODD = ["a\0b", "a\ud800b", "x" * 3000, 10**30, -1, 1e308, float("nan"), ["a\0"], {"a\0": "\ud800"}]
LEFT_OUT = r"/(start|resume|verify|watch|deliver|test|sweep)$|/notifications/.*/retry$"  # they run or send something
PLAIN = {"string": "a", "integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}
ROUTE = {"name": "r", "tier": "t", "agent": {"command": "true {prompt_file}"}}
CARD = {"key": "c", "title": "C", "brief": "", "paths": [], "needs": [], "script": "", "reviews": 0}


def fields_of(schema, operation):
    """A plain value for each field of the body."""
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    named = re.search(r"schemas/(\w+)", str(body))
    body = schema["components"]["schemas"][named[1]] if named else body
    kinds = {name: field.get("anyOf", [field])[0] for name, field in body.get("properties", {}).items()}
    return {name: kind.get("enum", [PLAIN.get(kind.get("type"))])[0] for name, kind in kinds.items()}


def filled(template, pk, others):
    return re.sub(r"\{\w+\}", others, template.replace("{pk}", str(pk)))


def requests(ids, known):
    schema = api.get_openapi_schema()
    for template, methods in schema["paths"].items():
        path = filled(template, pk=ids.get(template.split("/")[3], 1), others="a%00b")
        for method, operation in () if re.search(LEFT_OUT, template) else methods.items():
            if "{pk}" in template:
                yield method, filled(template, pk=10**30, others="a"), {}
            for query in (each["name"] for each in operation["parameters"] if each["in"] == "query"):
                yield from ((method, f"{path}?{query}={odd}", {}) for odd in ("a%00b", "%ED%A0%80", 10**30, "nan"))
            plain = fields_of(schema, operation) | known.get(template.removeprefix("/api/v1/"), {})
            for name in plain if "requestBody" in operation else ():
                yield from ((method, path, plain | {name: odd}) for odd in ODD)
            yield method, path, plain


def test_no_odd_value_in_any_field_or_query_is_a_server_error(lab, db, client, monkeypatch):
    monkeypatch.setenv("PAWL_HOME", str(lab.home))
    lab.home.mkdir()
    lab.experiment()
    client.force_login(owner := accounts.owner())
    experiment = projects.register(str(lab.repo), by=owner).experiments.get()
    text = definition(cards=[card("a", executor="external"), "b"])
    mission = missions.submit(experiment.project, text, by=owner)
    question = Question.objects.create(mission=mission, kind="machine", text="?", choices=["retry"])
    rows = {"experiments": experiment, "missions": mission, "cards": mission.cards.first(), "questions": question}
    rows |= {"attempts": mission.attempts.first(), "workers": heartbeat.join("w", is_built_in=False), "users": owner}
    project = {"project_id": experiment.project_id}
    known = {
        "projects": {"path": str(lab.repo)},
        "experiments": project | {"config": experiment.folder.config.read_text()},
        "missions": project | {"definition": text},
        "missions/{pk}/cards": CARD,
        "cards/{pk}": {name: value for name, value in CARD.items() if name != "key"},
        "questions/{pk}/answer": {"choice": "retry"},
        "routes": ROUTE,
        "workers/{pk}": {"width": 1, "labels": [], "gap": 0},
    }
    client.raise_request_exception, failed, codes = False, [], []
    for method, path, body in requests({name: row.pk for name, row in rows.items()}, known):
        with transaction.atomic():
            reply = client.generic(method.upper(), path, json.dumps(body), "application/json")
            transaction.set_rollback(True)
        codes.append(reply.status_code)
        if reply.status_code >= 500:
            failed.append(f"{method} {path} {ascii(body)[:200]}: {reply.exc_info[1]!r:.100}")
        if path.endswith("password"):
            client.force_login(owner)
    print(f"{len(codes)} requests")
    assert failed == []
    assert {200, 201, 404, 409, 422} <= set(codes)
    assert 401 not in codes
