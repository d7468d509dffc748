"""A check that a page starts: the canary and the baseline, in a process of their own, with no run."""
