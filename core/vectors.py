"""Vector algebra along the last axis. numpy's own `cross` and `norm` are several times slower.

Results keep the memory layout of the first argument: see `arrays.planar`.
"""

import numpy as np

from .arrays import Floats


def dot(a: Floats, b: Floats) -> Floats:
    """(...,) the dot products of (..., d) vectors. If `b` is longer, its extra components are ignored."""
    total = a[..., 0] * b[..., 0]
    for axis in range(1, a.shape[-1]):
        total += a[..., axis] * b[..., axis]
    return total


def cross(a: Floats, b: Floats) -> Floats:
    """(..., 3) the cross products of (..., 3) vectors, broadcast together."""
    product = np.empty_like(a, np.result_type(a, b), shape=np.broadcast_shapes(a.shape, b.shape))
    for x, y, z in (0, 1, 2), (1, 2, 0), (2, 0, 1):
        np.subtract(a[..., y] * b[..., z], a[..., z] * b[..., y], out=product[..., x])
    return product


def complex_cross(a: Floats, b: Floats) -> Floats:
    """(...,) the cross products of 2D vectors that are held as (...,) complex numbers."""
    return a.real * b.imag - a.imag * b.real


def scaled(vectors: Floats, factors: Floats) -> Floats:
    """(..., d) each vector times its own factor, of which there are (...,)."""
    product = np.empty_like(vectors)
    for axis in range(vectors.shape[-1]):
        np.multiply(vectors[..., axis], factors, out=product[..., axis])
    return product


def length(vectors: Floats) -> Floats:
    """(...,) the Euclidean lengths of (..., d) vectors."""
    return np.sqrt(dot(vectors, vectors))


def reciprocal(values: Floats) -> Floats:
    """1 / value for values of any shape that are not negative, and 0 for 0."""
    return (values > 0) / np.maximum(values, np.finfo(values.dtype).tiny)


def unit(vectors: Floats) -> Floats:
    """(..., d) the vectors normalised to length one. A zero vector stays zero."""
    return scaled(vectors, reciprocal(length(vectors)))


def project_to_plane(vectors: Floats, normals: Floats) -> Floats:
    """(..., 3) each vector less its component along its unit normal."""
    return vectors - scaled(np.broadcast_to(normals, vectors.shape), dot(vectors, normals))


def angle(a: Floats, b: Floats) -> Floats:
    """(...,) the angles between (..., 3) unit vectors, in radians."""
    return np.arccos(np.clip(dot(a, b), -1, 1))


def transformed(points: Floats, matrix: Floats) -> Floats:
    """(..., 3) points under a (4, 4) affine matrix."""
    return (points.reshape(-1, 3) @ matrix[:3, :3].T + matrix[:3, 3]).reshape(points.shape)


def extent(points: Floats) -> float:
    """The length of the diagonal of the bounding box of (n, d) points, or 0 if there are none."""
    if not len(points):
        return 0.0
    return float(np.linalg.norm([float(axis.max()) - float(axis.min()) for axis in points.T]))


def width(points: Floats) -> float:
    """The longest side of the bounding box of (n, d) points, or 0 if there are none."""
    return max(float(axis.max()) - float(axis.min()) for axis in points.T) if len(points) else 0.0


def sphere_points(heights: Floats, azimuths: Floats) -> Floats:
    """(n, 3) unit vectors, from their (n,) Z and their (n,) angles about Z in radians."""
    radii = np.sqrt(1 - heights**2)
    return np.stack([radii * np.cos(azimuths), radii * np.sin(azimuths), heights], axis=1)
