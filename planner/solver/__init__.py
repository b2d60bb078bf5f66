"""Arrays in; choices and a proven bound out."""
