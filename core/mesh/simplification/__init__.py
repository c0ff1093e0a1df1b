"""Simplification by quadric edge collapse. `simplify.py` has the outline."""
