"""A script in Claude Code's place, which keeps conversations, and reports their running totals as its usage."""

import os

# Each run uses 100 tokens and a cent. A conversation is the file $OUT/talks/ID, which holds all its prompts.
_SCRIPT = r"""#!/usr/bin/env bash
mkdir -p "$OUT/talks"
talk=$(mktemp "$OUT/talks/talk-XXXXXX")
while (($#)); do
  if [[ $1 == --resume ]] && ! cat "$OUT/talks/$2" > "$talk" 2>/dev/null; then
    echo "No conversation found with session ID: $2" >&2
    exit 1
  fi
  shift
done
{ echo "(a turn)"; cat; } >> "$talk"
turns=$(grep -cxF "(a turn)" "$talk")
id="\"session_id\":\"${talk##*/}\""
echo "{\"type\":\"assistant\",$id,\"message\":{\"content\":[{\"type\":\"text\",\"text\":\"Done.\"}]}}"
TALK=$talk bash "$OUT/$ROLE.sh" >&2
usage="{\"inputTokens\":$((turns * 90)),\"outputTokens\":$((turns * 10)),\"costUSD\":${turns}e-2}"
echo "{\"type\":\"result\",$id,\"result\":\"Done.\",\"modelUsage\":{\"m\":$usage}}"
"""


def talker(lab, command, role="worker", **keys):
    """The settings of an agent that runs `command` at each turn, with $TALK the file of all that it has been told."""
    folder = lab.base / "talker"
    folder.mkdir(exist_ok=True)
    (folder / "claude").write_text(_SCRIPT)
    (folder / "claude").chmod(0o755)
    (lab.out / f"{role}.sh").write_text(command)
    return {"preset": "claude", "env": {"PATH": f"{folder}:{os.defpath}", "ROLE": role}, **keys}
