"""A planned day, as every command and the service know it: stored, resumed and set out by case."""
