"""A small formula language that reads like Python and runs on whole columns."""

from planner.core.formula.compiler import Role
from planner.core.formula.formula import Formula
from planner.core.formula.syntax import parse_number, quote_name
from planner.core.formula.text import lookup_key

__all__ = ["Formula", "Role", "lookup_key", "parse_number", "quote_name"]
