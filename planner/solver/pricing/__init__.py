"""The shadow prices of the limits, and the bound that they prove."""
