"""What a randomised experiment shows, and how long it must run to show it."""
