"""Turning a tree into a score, and a score into a decision."""
