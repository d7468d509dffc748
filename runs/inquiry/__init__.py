"""An inquiry: a person's question to the agent of an attempt, answered in a process of its own. See docs/ask.md."""
