"""Whether a team can work a set of alerts. No money enters: it is a matter of time and skills."""
