"""What each cut-off catches and costs, and which is best."""
