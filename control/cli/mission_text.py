"""A mission in words, from the API's answers."""

from control.cli.terminal import Answer, columns, one_line
from runs.agents.usage import Spend
from runs.files.text import table


def spent_words(mission: Answer) -> str:
    return Spend.model_validate(mission["spent"]).words


def inbox_lines(items: list[Answer]) -> str:
    rows = [(item["id"], item["kind"].replace("_", "-"), one_line(item["title"]), _mission_of(item)) for item in items]
    return columns(rows)


def _mission_of(item: Answer) -> str:
    return f"(mission {item['mission_id']})" if item["mission_id"] else ""


def whole(mission: Answer) -> str:
    """For `pawl mission show`. It has its `cards`, and the items that are `waiting` in the inbox."""
    status = ": ".join(filter(None, (mission["status"], mission["status_message"])))
    cards = [(str(card["id"]), card["state"], card["key"], one_line(card["title"])) for card in mission["cards"]]
    standing = [f"behind {mission['target']} by {mission['behind']}"] if mission["behind"] else []
    standing += [f"conflicts in {', '.join(mission['conflicts'][:10])}"] if mission["conflicts"] else []
    return table(
        {
            "mission": f"{mission['id']}, {one_line(mission['title'], 300)}",
            "status": status,
            "spent": spent_words(mission),
            "branch": "; ".join([mission["branch"], *standing]),
            "delivery": "\n".join(filter(None, (mission["delivery"], mission["pull_request"]))),
            "warning": "\n".join(mission["warnings"]),
            "cards": columns(cards),
            "waits for": inbox_lines(mission["waiting"]),
        }
    )


def outcome(mission: Answer, *, is_remote: bool) -> str:
    """For a command that has followed it. It has the same further keys."""
    number = mission["id"]
    lines = []
    for item in mission["waiting"]:
        if item["kind"] in ("question", "change"):
            lines.append(f"Question: {item['text']}")
        if item["is_about_the_checks"]:
            lines.append(f"To correct the checks: pawl mission edit {number} --gate COMMAND --setup COMMAND")
    lines.append(f"Mission {number} is {mission['status']}. Spent: {spent_words(mission)}.")
    if mission["tip"] != mission["base_commit"]:
        landed = [card["id"] for card in mission["cards"] if card["commit"]]
        if is_remote and landed:
            lines.append(f"Try the change: pawl checkout {landed[-1]}")
        elif not is_remote:
            lines.append(f"See the change: git diff {mission['base_commit'][:10]} {mission['branch']}")
    if mission["waiting"]:
        lines += ["It waits for you. `pawl inbox ID` shows an item:", inbox_lines(mission["waiting"])]
    if mission["ended_at"] is None:
        decide = "Decide with `pawl answer`, `approve` or `reject`. Then carry" if mission["waiting"] else "Carry"
        lines.append(f"{decide} on with: pawl mission resume {number}")
    return "\n".join(lines)
