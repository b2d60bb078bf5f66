"""The versions of the package and of what it stores."""

__version__ = "0.1.0"

FORMAT_VERSION = 1
"""Of run folders. Raising it takes a migration, since every earlier folder must still open."""
