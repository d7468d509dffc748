"""Watching a gain after its merge: whether the target still has it, and which commit lost it."""
