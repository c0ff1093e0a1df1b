"""Scatter, and its export."""
