"""One function for each thing that a person can do. Pages, the API and the command line all come through here."""
