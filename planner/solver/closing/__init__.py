"""The last step: narrow the gap that packing leaves, from both sides."""
