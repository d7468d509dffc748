"""Launching runners, and copying what their files say into rows."""
