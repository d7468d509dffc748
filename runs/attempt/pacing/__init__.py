"""Holding an agent's requests to its route's limits. See docs/pacing.md."""
