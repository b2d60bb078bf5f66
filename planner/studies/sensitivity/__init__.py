"""Which assumptions change the decision, and at what value."""

from planner.studies.sensitivity.design import Design
from planner.studies.sensitivity.study import sensitivity

__all__ = ["Design", "sensitivity"]
