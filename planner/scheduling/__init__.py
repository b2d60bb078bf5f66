"""Give each review of a known day a start and an end, under shifts and deadlines."""
