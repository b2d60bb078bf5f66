"""Tables and scenario files in; run folders out."""
