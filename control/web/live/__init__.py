"""Pushing pages' changing parts to their viewers."""
