"""Measures of land, as geomorphologists take them."""

import numpy as np

from facetry.core.terrain.land import flow_from_heights


def axis_to_diagonal_power(heights):
    """Of the curvature's spectrum, from 0.05 to 0.3 cycles a sample. It is 1 if no direction is favoured."""
    window, cycles = np.hanning(len(heights)), np.fft.fftfreq(len(heights))
    radii, angles = np.hypot(cycles, cycles[:, None]), np.degrees(np.arctan2(cycles, cycles[:, None])) % 90
    power = np.abs(np.fft.fft2((heights - heights.mean()) * window * window[:, None])) ** 2 * radii**4
    band, off_diagonal = (radii > 0.05) & (radii < 0.3), np.abs(angles - 45)
    return power[band & (off_diagonal > 37)].mean() / power[band & (off_diagonal < 8)].mean()


def measures(land):
    """The median slope, and three numbers that do not depend on the land's scale.

    `curvature` is the mean change of slope over a sample, beside the mean slope. `concavity` is how fast
    streams flatten as they grow: the exponent in Flint's law. `channels` is the share of the samples that
    drain fifty or more.
    """
    north, east = land.gradient()
    slopes, areas = np.hypot(north, east), land.heights.size ** flow_from_heights(land)
    bends = np.gradient(north, axis=0) + np.gradient(east, axis=1)
    classes = np.log2(areas).astype(int)
    medians = [np.median(slopes[classes == size]) for size in range(3, 9)]
    return {
        "slope": np.degrees(np.arctan(np.median(slopes))),
        "curvature": np.abs(bends).mean() / slopes.mean(),
        "concavity": -np.polyfit(np.arange(3, 9), np.log2(medians), 1)[0],
        "channels": (areas >= 50).mean(),
    }
