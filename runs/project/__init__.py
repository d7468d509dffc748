"""The project file: its keys, what runs inherit from it, and proposing one for a repository."""
