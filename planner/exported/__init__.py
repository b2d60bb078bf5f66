"""The policy `rule` outside the planner: as a file, a Python object and a SQL query."""
