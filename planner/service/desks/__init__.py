"""The two ways to decide, by the clock and by the day. Each drives the library's own policies."""
