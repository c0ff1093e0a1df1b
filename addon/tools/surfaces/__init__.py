"""N-patches, levels of detail, Bezier patches and curves."""
