"""Tools and steps, and how a recipe is stored and built."""
