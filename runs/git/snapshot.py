"""Recording a checkout's files as a tree."""

from runs.files.remove import remove
from runs.git.checkout import Checkout


def snapshot(checkout: Checkout) -> str:
    """The tree of the files as they are now, whatever was done to the throw-away `.git`."""
    checkout.be_a_folder()
    # Git would record a nested repository as a bare pointer, and its files would go missing.
    aside = checkout.git_dir / "aside"
    remove(aside)
    aside.mkdir()
    hidden = {nested: nested.rename(aside / str(n)) for n, nested in enumerate(checkout.nested_repositories())}
    try:
        checkout.git("add", "--all")
    finally:
        for nested, away in hidden.items():
            away.rename(nested)
    return checkout.git("write-tree")
