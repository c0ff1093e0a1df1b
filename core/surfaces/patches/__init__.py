"""Bezier and B-spline surfaces, shaped by a cage of control points."""
