"""Which rows a day takes in, and why the others are left out."""
