"""Shell commands under a time limit, and the processes that they leave behind."""
