"""Keeping results up to date with their settings and sources."""
