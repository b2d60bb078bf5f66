"""From prices to a whole plan."""
