"""What a person configures, and the checks of it before a run starts."""
