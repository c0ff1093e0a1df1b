"""Cutting a mesh's faces at points and along segments, without changing its shape."""
