"""Real runs by scripted agents, in every state, with names and texts as long as people and agents make them."""

from tests.support.lab import replay, wait_for
from tests.support.missions import DONE, PASS, WRITE, card, says
from tests.support.missions import definition as mission
from tests.support.noisy import in_turn, noisy

REPOSITORY = "payments-reconciliation-and-settlement-service"
TITLE = (
    "Move the settlement report off the nightly batch and stream it per merchant, keeping the old CSV export working"
)
PATH = "services/settlement/src/main/reconciliation/adapters/legacy_nightly_batch_export_compatibility_layer.py"
TEXT = (
    "The report is built in one pass over every merchant, so one slow merchant holds up the rest. Stream it instead, "
    f"and keep <b>the columns</b> in their order.\n\nSee {PATH} and https://example.com/{'a1b2c3d4' * 12}"
)
SPENDS = replay("claude/success")
CODE = (
    f"mkdir -p $(dirname {PATH}); printf 'def rows(report):\\n    return \"%s\"\\n' {'column_' * 30}$PAWL_CARD > {PATH}"
)


def agent(command):
    return {"command": f"{SPENDS}; {command}", "format": "claude"}


def experiments(lab, server):
    """Their ids, by what each is an example of."""
    noisy(lab, noise=2)
    talk, long = {"format": "claude"}, {"description": TITLE}
    fails = f"grep -qv 13 value.txt || {{ echo 'FAILED {PATH}::test_rows'; echo 'AssertionError: 13 rows'; exit 1; }}"
    lab.commit({"gate.sh": fails})
    checks = {"gate": {"command": "bash gate.sh"}, "holdout": {"command": "echo 1"}}
    kinds = {
        "finished": (
            "settlement-report-p99-latency-under-month-end-load",
            f"{SPENDS}; {CODE}; seq 600 > table.txt; {in_turn(80, 95, 13, 60, 61)}",
            {"n": 5, "experiment": long, "agent": talk, **checks},
        ),
        "running": (
            "ledger-import",
            f"{SPENDS}; test {{iter}} -lt 4 || sleep 3000; {in_turn(90, 70, 99)}",
            {"n": 9, "experiment": long, "agent": talk, "iteration": {"parallel": 3, "budget": "1h"}},
        ),
        "crashed": ("cold-start", f"echo Reading {PATH}; echo $PPID > $OUT/runner; sleep 3000", {}),
        "failed": ("bundle-size", "true", {"objective": {"command": f"echo 'No such file: {PATH}' >&2; exit 2"}}),
    }
    project, ids = server.post("projects", {"path": str(lab.repo)})["id"], {}
    for kind, (name, command, tables) in kinds.items():
        lab.experiment(command, name=name, **tables)
        ids[kind] = wait_for(lambda name=name: _named(server, name))
        server.post(f"experiments/{ids[kind]}/start")
    return project, ids


def _named(server, name):
    return next((each["id"] for each in server.get("experiments")["items"] if each["name"] == name), None)


def missions(server, project):
    follow_up = {"title": TITLE, "context": TEXT, "suggested_size": "large", "suggested_risk": "medium"}
    ends = {
        "stream": f"{CODE}; {says(result='phase_complete', summary=TEXT)}",
        "stuck": says(result="blocked", summary=TEXT, open_questions=["Which time zone ends a merchant's day?"]),
        "slow": "sleep 3000",
        "notes": says(result="nothing_to_do", summary="They are there already."),
    }
    worker = f"case $PAWL_CARD in {' '.join(f'{key}) {end};;' for key, end in ends.items())} esac"
    acceptance = "The old export is the same, byte for byte."
    latency = {"command": "test -d services && base=60 || base=900; echo $((base + RANDOM % 20))", "direction": "min"}
    guards = [{"name": "tracked files", "command": "git ls-files | wc -l", "direction": "min", "tolerance": 2}]
    cards = [
        card("stream", title=TITLE, brief=TEXT, acceptance=acceptance, paths=[PATH], objective=latency),
        card("stuck", title="Close each merchant's day"),
        card("slow", title="Backfill last year", lanes=[{"id": lane, "paths": [lane]} for lane in ("rows", "totals")]),
        card("notes", title="Write the release notes"),
        card("outside", title="Get the bank's sign-off", executor="external"),
        card("remove-the-nightly-batch-and-its-cron-entry", title="Remove the batch", needs=["stream", "slow"]),
        card("announce", title="Tell the merchants", needs=["remove-the-nightly-batch-and-its-cron-entry"]),
    ]
    roles = {"auditor": agent(says(verdict="DONE", feedback="The columns keep their order.")), "goal": TEXT}
    plan = says(cards=[cards[0], card("format", script="ruff format .", needs=["stream"])], summary=TEXT)
    kinds = {
        "busy": mission(
            agent(worker),
            cards=cards,
            title=TITLE,
            approval={"landing": True},
            limits={"max_parallel": 8},
            guards=guards,
            **roles,
        ),
        "plan": mission(planner=plan, cards=(), title="Split the ledger by currency", goal=TEXT),
        "follow-up": mission(f"{WRITE}; {says(result='phase_complete', follow_ups=[follow_up])}", title="Add a cache"),
        "completed": mission(agent(f"{WRITE}; {DONE}"), auditor=PASS, title="Round half to even", gate="true"),
    }
    return {
        kind: server.post("missions", {"project_id": project, "definition": text}, code=201)["id"]
        for kind, text in kinds.items()
    }
