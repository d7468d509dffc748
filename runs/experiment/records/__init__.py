"""The files that a run writes, and the words for what they hold."""
