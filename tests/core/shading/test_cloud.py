"""Grids of density."""

import numpy as np

from facetry.core.shading.cloud import resampled


def test_resampling_keeps_each_axis_and_takes_means():
    cells = np.stack(np.indices((2, 8, 6), np.float32), axis=3)
    found = resampled(cells, 4)
    assert np.allclose(found[:, 0, 0, 0], [0, 0, 1, 1])
    assert np.allclose(found[0, :, 0, 1], [0.5, 2.5, 4.5, 6.5])
    assert np.allclose(found[0, 0, :, 2], np.array([1, 5, 10, 14]) / 3)
