"""Hidden-line drawings, passes and culling."""
