"""How several scenarios differ, and which queue is safe under all of them."""

from planner.studies.compare.study import compare

__all__ = ["compare"]
