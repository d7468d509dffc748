"""What a mission does next: a pure decision from a snapshot, and the transaction that applies it."""
