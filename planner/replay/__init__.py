"""Work past arrivals under any policy, log what happens to each case, and score the log."""
