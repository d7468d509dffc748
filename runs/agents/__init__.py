"""Running an agent program and reading what it said."""
