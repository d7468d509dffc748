"""The control plane: a Django project with one app."""
