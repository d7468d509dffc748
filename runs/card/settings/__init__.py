"""What people and planners write: a mission's definition and its cards."""
