"""The pages of missions, their cards and the inbox."""
