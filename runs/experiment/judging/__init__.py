"""Whether a candidate is better than the best so far."""
