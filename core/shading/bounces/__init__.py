"""Light that reaches a surface from other surfaces: diffuse bounces, and glowing materials."""
