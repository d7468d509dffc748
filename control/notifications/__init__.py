"""Telling the team: outbox rows written where the state changes, and their one sender."""
