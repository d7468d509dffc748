"""The files of an attempt at a card: the packet that goes in, and the result that comes out."""
