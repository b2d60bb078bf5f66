"""Arguments, terminal output and exit status."""
