"""One-line agents that can be asked."""

import json
import shlex

ANSWER = "cat >> $OUT/prompts; echo 'Because <b>so</b>.'"
# With these, each run of `codex_says` costs a dollar.
PRICED = {"format": "codex", "prices": {"input": 500, "output": 500}}


def asked_or(answer, work):
    return f'if test "$PAWL_PHASE" = ask; then {answer}; else {work}; fi'


def codex_says(text):
    events = [
        {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
        {"type": "turn.completed", "usage": {"input_tokens": 1500, "output_tokens": 500}},
    ]
    return "; ".join(f"echo {shlex.quote(json.dumps(event))}" for event in events)
