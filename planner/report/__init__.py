"""Results as words, tables and charts. It formats and never computes."""
