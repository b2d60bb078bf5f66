"""Whether the team can work a threshold's alerts, and what to do if it cannot."""
