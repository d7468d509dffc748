"""The Fleet page, delivery and the metrics."""
