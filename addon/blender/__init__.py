"""Blender's data to and from the library's values. Nothing here knows of recipes."""
