"""Carrying a branch to its target: how it stands, bringing others' commits in, pushing, and the pull request."""
