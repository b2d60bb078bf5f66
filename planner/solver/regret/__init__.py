"""The choice whose worst regret over several models is least."""
