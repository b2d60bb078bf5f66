"""`planner serve`: the queue behind an API and pages. It decides with the commands' own code."""
