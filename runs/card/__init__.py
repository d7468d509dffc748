"""One attempt at a mission's card: a packet in, a result out."""
