"""Ways to decide a problem: the optimal plan, and the simple rules that it is compared with."""
