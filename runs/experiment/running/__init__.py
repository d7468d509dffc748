"""The loop that sends agents to work, and carries each iteration to its record."""
