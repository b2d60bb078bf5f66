"""What the next analyst is worth, and how many there should be."""
