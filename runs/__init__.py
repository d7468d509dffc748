"""The runner: drives agents in git checkouts and writes the canonical files. Never imports Django."""
