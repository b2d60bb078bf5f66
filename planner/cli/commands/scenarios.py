"""Draft, compare and stress scenarios."""
