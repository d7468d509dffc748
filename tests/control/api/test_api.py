import pytest

from control.api.root import api as ninja_api
from runs.experiment.settings import scaffold
from tests.support.lab import wait_for


@pytest.fixture
def post(client, owner):
    return lambda route, **body: client.post(f"/api/v1/{route}", body, content_type="application/json")


def test_any_folder_of_a_repository_gives_the_same_project(lab, client, post):
    lab.experiment()
    ids = {post("projects", path=str(path)).json()["id"] for path in (lab.repo, lab.folder, f"{lab.repo}/")}
    assert len(ids) == client.get("/api/v1/projects").json()["count"] == 1
    (experiment,) = client.get("/api/v1/experiments").json()["items"]
    assert {"name": "x", "status": "new", "best_score": None, "iterations_completed": 0}.items() <= experiment.items()


@pytest.mark.parametrize("path", ["", "relative", "/no/such/folder", "/", "/a\0b", "~nobody-here", "/" + "x" * 5000, 7])
def test_a_bad_path_is_refused_by_field(post, path):
    reply = post("projects", path=path)
    assert reply.status_code == 422
    assert "path" in str(reply.json()["detail"])


def test_making_an_experiment(lab, post):
    config, program = scaffold.starter("y")
    body = {
        "project_id": post("projects", path=str(lab.repo)).json()["id"],
        "name": "y",
        "config": config,
        "program": program,
    }
    for change, field in (
        ({"name": "../y"}, "name"),
        ({"project_id": 10**30}, "project_id"),
        ({"config": config.replace('"min"', '"up"')}, "objective.direction"),
        ({"config": "["}, "config"),
    ):
        reply = post("experiments", **body | change)
        assert (reply.status_code, field in reply.json()["detail"]) == (422, True)
    assert not (lab.repo / ".pawl").exists()
    assert [post("experiments", **body).status_code for _ in range(2)] == [201, 409]
    assert (lab.repo / ".pawl/y/config.toml").read_text() == config


def test_actions_that_do_not_apply(lab, post, register):
    lab.experiment()
    lab.write({"value.txt": "1\n"})
    route = f"experiments/{register().pk}"
    assert [post(f"{route}/{action}").status_code for action in ("pause", "resume", "stop", "start")] == [409] * 4
    assert "uncommitted changes to value.txt" in post(f"{route}/start").json()["detail"]
    assert post(f"{route}/guidance", text=" ").json()["detail"].startswith("text: ")
    assert post("experiments/999/start").status_code == 404


def test_lists_are_paged(lab, client, register):
    lab.experiment(n=3)
    lab.run()
    page = client.get("/api/v1/attempts", {"experiment": register().pk, "limit": 1, "offset": 1}).json()
    assert (page["count"], [attempt["number"] for attempt in page["items"]]) == (3, [2])
    assert client.get("/api/v1/attempts", {"offset": 10**30}).status_code == 422


def test_verify_puts_a_measurement_in_the_receipt(lab, api):
    lab.experiment()
    lab.run()
    api("POST projects", {"path": str(lab.repo)})
    experiment = f"experiments/{api('GET experiments')['items'][0]['id']}"
    assert api(f"GET {experiment}/receipt")["measurement"] is None
    api(f"POST {experiment}/verify", code=202)
    assert wait_for(lambda: api(f"GET {experiment}/receipt")["measurement"])["gain"]["value"] == 1


@pytest.mark.parametrize(
    ("route", "field"),
    [
        ("missions/{pk}/deliver", "pull_request"),
        ("experiments/{pk}/deliver", "pull_request"),
        ("notifications/deliveries/{pk}/retry", "destination_id"),
    ],
)
def test_openapi_tells_a_branchs_delivery_from_a_notifications(route, field):
    described = ninja_api.get_openapi_schema()
    answer = described["paths"][f"/api/v1/{route}"]["post"]["responses"][200]["content"]["application/json"]
    name = answer["schema"]["$ref"].rpartition("/")[2]
    assert field in described["components"]["schemas"][name]["properties"]
