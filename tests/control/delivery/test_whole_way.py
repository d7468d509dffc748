"""From a labelled issue to merged, with a real server and the real `gh`, through a kill, a rate limit and an outage."""

import pytest
import tomli_w

from tests.support.forge import OUTAGE, RATE_LIMIT
from tests.support.lab import wait_for
from tests.support.missions import DONE

pytestmark = pytest.mark.slow

WORKER = f"""
echo $PAWL_CARD >> $OUT/ran
case $PAWL_CARD in
  merge*) echo both > value.txt;;
  vera*) echo documented > README;;
  mend*) grep -o -m1 'E501 line too long' > lint.txt;;
  *) echo 50 > value.txt;;
esac
{DONE}
"""


class Team:
    """The people around one mission."""

    def __init__(self, server, forge):
        self.server, self.forge = server, forge

    def until(self, **fields):
        def matching():
            mission = self.server.get("missions/1")
            return fields.items() <= mission.items() and mission

        return wait_for(matching, 90)

    def proposed(self):
        return self.server.get("cards?state=proposed&limit=200")["items"]

    def approve(self, start):
        card = wait_for(lambda: next((each for each in self.proposed() if each["title"].startswith(start)), None), 90)
        self.server.post(f"cards/{card['id']}/approve", {})
        commit = wait_for(lambda: self.server.get(f"cards/{card['id']}")["commit"], 90)
        wait_for(lambda: self.forge.tip("pawl/mission-1") == commit, 90)

    def meet(self, trouble, words):
        """The forge is in trouble until the page says so."""
        self.forge.trouble = trouble
        wait_for(lambda: words in self.server.get("missions/1")["forge_problem"], 90)


def test_from_a_labelled_issue_to_merged(lab, forge, serve):
    project = {
        "target": "main",
        "gate": "! git grep -q '<<<<'",
        "canary": False,
        "issues": {"label": "pawl"},
        "roles": {"worker": {"command": WORKER, "stdin": "prompt"}},
    }
    lab.write({".pawl/project.toml": tomli_w.dumps(project)})
    lab.env |= {"PAWL_FORGE_POLL": "1s", "PAWL_LEASE": "5s"}
    issue = forge.add_issue("Halve the value", "It is too high.", ["pawl"])
    for number in range(35):
        forge.add_issue(f"Something else {number}", labels=["pawl"])
    forge.add_issue("Not for Pawl")
    server = serve()
    team = Team(server, forge)

    # The server dies after the forge has opened the pull request, and before it hears of that.
    forge.after_creating = server.kill
    wait_for(lambda: server.get("suggestions")["count"] == 36)
    [suggestion] = [each for each in server.get("suggestions?limit=200")["items"] if each["url"] == issue["url"]]
    assert not (lab.out / "ran").exists()
    server.post(f"suggestions/{suggestion['id']}/approve", {})
    wait_for(lambda: server.process.poll() is not None, 90)
    server.start()
    [pull] = forge.pulls
    team.until(pull_request=pull.url, delivery_state="complete")

    theirs = forge.commit("main", {"value.txt": "70\n"})
    team.until(behind=1, conflicts=["value.txt"])
    server.post("missions/1/update")
    team.until(behind=0, conflicts=[], unpushed=0, status="completed")
    assert forge.git("show", "-s", "--format=%P", pull.head).split()[1] == theirs

    team.meet(RATE_LIMIT, "rate limit")
    for number in range(35):
        forge.comment(pull, f"Nit {number}", user="otto", path="value.txt", line=1)
    forge.comment(pull, "Document it.", path="value.txt", line=1)
    forge.trouble = None
    wait_for(lambda: len(team.proposed()) == 36, 90)
    server.kill()
    server.start()
    team.approve("vera: Document it.")

    team.meet(OUTAGE, "503")
    forge.check(pull, "lint", "FAILURE", "README:1: E501 line too long\n##[error]exit 1\n")
    forge.trouble = None
    team.approve("Mend the failed check")
    forge.check(pull, "lint", "SUCCESS")
    wait_for(lambda: [each["state"] for each in server.get("missions/1")["pull_request_checks"]] == ["passed"], 90)
    wait_for(lambda: "Mend the failed check" in pull.body, 90)
    pushes = forge.pushes(pull.head)

    forge.squash(pull)
    team.until(pull_request_state="merged", status="completed")

    assert issue["state"] == "CLOSED"
    assert [forge.git("show", f"main:{name}") for name in ("value.txt", "README", "lint.txt")] == [
        "both",
        "documented",
        "E501 line too long",
    ]
    assert len(pushes) == 4
    assert len((lab.out / "ran").read_text().split()) == 4
    assert forge.pulls == [pull]
    assert server.get("cards")["count"] == 1 + 1 + 36 + 1
    assert server.get("suggestions")["count"] == 36
    assert team.proposed() == []
    assert forge.tip(pull.head) == ""
