"""The Fleet page and the metrics."""
