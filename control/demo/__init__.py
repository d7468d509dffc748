"""`pawl demo`: a small real repository, and a scripted agent to work on it."""
