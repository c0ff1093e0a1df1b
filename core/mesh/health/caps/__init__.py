"""The shape of a hole's cap, after Liepa (2003): span the rim, refine the triangles, and fair them."""
