"""Cutting patterns (Gilmore and Gomory, 1961), for days with only a few handling times."""
