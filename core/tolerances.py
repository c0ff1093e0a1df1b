"""Every tolerance in the library, and the reason for its size."""

import math

SEAM_GAP = 1e-5
"""Widest gap, as a fraction of a mesh's size, that still counts as a split seam. Exporters that
print six digits leave gaps a tenth of this, and no artist models one on purpose."""

FLOAT32_STEP = 2.0**-23
"""The spacing of float32 values, relative to their size."""

CROSSING_DEPTH = 16 * FLOAT32_STEP
"""Faces cross only if they reach this far through each other, relative to their largest coordinate. Faces
made to touch come within it after a transform or two, or a trip through a file with six digits."""

SAME_NORMAL = math.radians(1.0)
"""Normals closer than this are one normal. Blender's own encoding moves them by up to 0.8 degrees."""

COPLANAR = math.radians(0.05)
"""Faces closer than this lie in one plane: well above rounding, well below any fillet's step."""

FOLDED = math.radians(2.0)
"""Two faces that open less than this about an edge lie on top of each other."""

SLIVER = 1e-7
"""A face whose area is below this fraction of its squared perimeter has only rounding for a normal."""

ANGLE_EPSILON = 1e-4
"""Radians by which an angle must clear a threshold, so that the equal edges of a regular shape
all fall on one side of it."""


AUTOMATIC_TOLERANCE = 1 / 2000
"""How far a result may stray by default, as a fraction of its size: half a pixel when it fills the screen."""
