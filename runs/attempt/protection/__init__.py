"""Which files make up the checks, found by reading their commands. Nothing is run."""
