"""Launching runners, and mirroring their files into rows."""
