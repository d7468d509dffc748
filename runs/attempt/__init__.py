"""What an attempt does, be it an experiment's iteration or a try at a card. Each kind adds only its policy."""
