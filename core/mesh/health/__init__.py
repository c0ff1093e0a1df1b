"""Finding what is wrong with a mesh, and mending it."""
