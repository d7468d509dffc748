"""The runner: drives agents in git checkouts and writes the canonical files. Never imports Django."""

from pawl_compat import importer

importer.install()
