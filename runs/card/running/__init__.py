"""Carrying out one attempt: a worker's, an auditor's, a planner's or a landing."""
