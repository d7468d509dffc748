"""Every background loop, and the runner that keeps one item's trouble from the others."""
