"""The fault matrix: each outage strikes at each step of a card and of an iteration."""
