"""Every background loop of a server or a worker, and the one runner that they share."""
