"""Plan who reviews which flagged case."""
