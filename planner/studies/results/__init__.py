"""What was planned, finished and really saved over some days."""

from planner.studies.results.ledger import Ledger
from planner.studies.results.study import Results

__all__ = ["Ledger", "Results"]
