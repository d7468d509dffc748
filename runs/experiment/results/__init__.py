"""What people read of a run: its status, its receipt and its exports."""
