"""What the panels, menus and viewport overlays are drawn with."""
