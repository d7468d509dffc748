"""The user's repository, and the reusable checkouts that Pawl keeps of it."""
