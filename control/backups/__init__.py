"""Saving PAWL_HOME and the database as one archive, and loading it. It works with Django not started."""
