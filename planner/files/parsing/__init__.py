"""From bytes to cells, and from cells to numbers and dates. It knows nothing of cases."""
