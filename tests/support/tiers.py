"""Routes whose scripted agents have a price, and a gate that they can pass or fail."""

import json
import shlex

from tests.support.missions import DONE, says

LADDER = {"tiers": ["cheap", "strong"]}
GATE = 'if grep -H wrong *.txt; then echo "failed in 0.$$s, see $(mktemp -u)"; exit 1; fi'
SOLVES = f'echo right > "$PAWL_CARD.txt"; {DONE}'
# How an agent falls short, by the beginning of the card's key.
SHORTFALLS = {
    "alike": f'echo wrong > "$PAWL_CARD.txt"; echo "$PAWL_ATTEMPT" > "$PAWL_CARD.notes"; {DONE}',
    "unlike": f'echo "wrong in way $PAWL_ATTEMPT" > "$PAWL_CARD.txt"; {DONE}',
    "blocked": says(result="blocked", summary="I can't tell where the totals are computed."),
}
SOLVES_THE_EASY = (
    f"case $PAWL_CARD in {' '.join(f'{key}*) {end};;' for key, end in SHORTFALLS.items())} *) {SOLVES};; esac"
)


def route(tier, command="true", *, usd=0.01, name=None):
    """The body of `POST routes`. Its agent reports `usd` for each run, as Claude Code does."""
    usage = {"model": {"inputTokens": 1000, "outputTokens": 100, "costUSD": usd}}
    last = {"type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": usd, "modelUsage": usage}
    agent = {"command": f"{command}; echo {shlex.quote(json.dumps(last))}", "format": "claude", "stdin": "prompt"}
    return {"name": name or f"{tier}-1", "tier": tier, "agent": agent}
