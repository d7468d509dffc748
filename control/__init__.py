"""The control plane: a Django project with one app."""

from pawl_compat import importer

importer.install()
