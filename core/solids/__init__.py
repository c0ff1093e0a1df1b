"""Making one printable solid of any meshes."""
