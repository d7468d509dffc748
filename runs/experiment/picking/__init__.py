"""Taking some of the kept changes: `pawl pick`, and `pawl ablate`, which says which are worth it."""
