"""Make Solid."""
