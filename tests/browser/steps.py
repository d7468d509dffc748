"""What many tests do in a browser, or to a server, on their way."""

from tests.support.lab import wait_for
from tests.support.missions import definition


def submit(server, *args, **keys):
    return server.post("missions", {"project_id": 1, "definition": definition(*args, **keys)}, code=201)["id"]


def reach(server, path, **fields):
    def matching():
        found = server.get(path)
        return fields.items() <= found.items() and found

    return wait_for(matching, 90)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def asked_by(page, act, *, accept):
    """Do what brings up a confirmation, answer it, and return its words."""
    words = []

    def answer(dialog):
        words.append(dialog.message)
        dialog.accept() if accept else dialog.dismiss()

    page.once("dialog", answer)
    act()
    assert len(words) == 1
    return words[0]
