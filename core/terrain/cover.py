"""What covers each point of the land: layers whose weights sum to one, and the colour that they make."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from ..arrays import Floats, blocks, indices
from ..mesh import Attribute, Mesh
from ..noise import white_noise
from .climates import CLIMATES, Climate
from .ground import GridGround, Ground
from .heightfield import Heightfield, normalised, resample
from .site import BUILT_MASKS

LAYERS = "grass", "forest", "scree", "sand", "mud", "rock", "snow"
"""From the lowest to the one that lies on top."""
ATTRIBUTES = {name: f"cover_{name}" for name in LAYERS}
"""The name of each one's weights on a mesh, where `grass` is likely to be a vertex group of the user's."""
COLOUR = "Land"
Cover = dict[str, Floats]
"""The weight of each of `LAYERS`, in any one shape. They sum to one at every point."""

WOODS = "woods"
"""An attribute that a user can give land or its sketch: 1 for forest and 0 for open ground."""
_READ = "height", "slope", "water", WOODS, *BUILT_MASKS
_NOISE_CELLS = 256


def cover_of(land: Heightfield, climate: Climate = CLIMATES["ALPINE"], sea: float = -np.inf) -> Cover:
    """(rows, columns) weights: those among the land's masks, or else worked out from its shape."""
    if all(name in land.masks for name in LAYERS):
        return {name: land.masks[name] for name in LAYERS}
    masks = {name: mask.ravel() for name, mask in land.masks.items()}
    weights, _ = _weights(GridGround(land), masks, climate, sea)
    return dict(zip(LAYERS, weights.reshape(-1, *land.heights.shape), strict=True))


def colours_of(cover: Mapping[str, Floats], climate: Climate = CLIMATES["ALPINE"]) -> Floats:
    """(..., 4) opaque linear colours, for weights of shape (...)."""
    weights = [cover[name].ravel() for name in LAYERS]
    palette = np.array([(*colour, 1) for colour in climate.colours.values()], np.float32)
    colours = np.empty((len(weights[0]), 4), np.float32)
    for block in blocks(len(colours), 4):
        np.matmul(np.stack([each[block] for each in weights]).T, palette, out=colours[block])
        colours[block, 3] = 1
    return colours.reshape(*cover[LAYERS[0]].shape, 4)


def covered(mesh: Mesh, ground: Ground, climate: Climate, sea: float, with_colour: bool = True) -> Mesh:
    """The land with its cover, its `moisture` and its colour as attributes. `sea` is a height, or -inf."""
    layers = ((name, mesh.attributes.get(name)) for name in _READ)
    masks = {name: it.values for name, it in layers if it and (it.domain, it.kind) == ("POINT", "FLOAT")}
    weights, moisture = _weights(ground, masks, climate, sea)
    floats = {**dict(zip(ATTRIBUTES.values(), weights, strict=True)), "moisture": moisture}
    floats["metre"] = np.full_like(moisture, ground.metre)
    if np.isfinite(sea):
        floats["water"] = np.maximum(masks.get("water", 0), (ground.heights < sea).astype(np.float32))
    added = {name: Attribute("POINT", "FLOAT", values) for name, values in floats.items()}
    if with_colour:
        colours = colours_of(dict(zip(LAYERS, weights, strict=True)), climate)
        colours = _paved(colours, masks["road"], climate) if "road" in masks else colours
        added[COLOUR] = Attribute("POINT", "FLOAT_COLOR", colours)
    return mesh.with_attributes(added)


def with_road_colour(mesh: Mesh, before: Mesh, climate: Climate) -> Mesh:
    """The land with a new road painted over the colour that it had, which is far quicker than `covered`."""
    road, colour = mesh.attributes.get("road"), mesh.attributes.get(COLOUR)
    if not (road and colour and road.domain == colour.domain) or road is before.attributes.get("road"):
        return mesh
    return mesh.with_attributes(
        {COLOUR: colour.with_values(_paved(colour.values.copy(), road.values, climate))}
    )


def _paved(colours: Floats, road: Floats, climate: Climate) -> Floats:
    """The (points, 4) colours, changed in place under the (points,) mask."""
    points = np.flatnonzero(road > 0)
    colours[points, :3] += (climate.road - colours[points, :3]) * road[points, None]
    return colours


def uncovered(mesh: Mesh) -> Mesh:
    """The land without what `covered` gave it."""
    names = *ATTRIBUTES.values(), "moisture", "water", "metre", COLOUR
    return mesh.with_attributes(dict.fromkeys(names)) if names[0] in mesh.attributes else mesh


def _weights(
    ground: Ground, masks: Mapping[str, Floats], climate: Climate, sea: float
) -> tuple[Floats, Floats]:
    """The (layers, points) weights, and the (points,) moisture."""
    slopes = masks["slope"] if "slope" in masks else ground.slopes()
    climate = climate.on_slopes_of(90 * float(slopes[:: 1 + len(slopes) // 9973].mean()))
    site = _survey(ground, {**masks, "slope": slopes}, sea, climate.emphasis)
    weights = np.empty((len(LAYERS), len(ground.heights)), np.float32)
    for block in blocks(len(ground.heights), 4):
        claims = _claims({name: values[block] for name, values in site.items()}, climate)
        left = weights[0, block]
        left[:] = 1
        for number in range(len(LAYERS) - 1, 0, -1):
            left -= np.multiply(left, claims[LAYERS[number]], out=weights[number, block])
    return weights, site["moisture"]


def _survey(ground: Ground, masks: Mapping[str, Floats], sea: float, emphasis: float) -> dict[str, Floats]:
    """The masks, and all else that decides what covers a point. Each is (points,)."""
    site = dict(masks)
    if "height" not in site:
        site["height"] = normalised(np.maximum(ground.heights, np.float32(sea)))
    heights = ground.to_map(ground.heights)
    cell = ground.size * (np.pi if ground.globe else 1) / (max(heights.shape) - 1)
    hollows, valleys = _concavity(heights * np.float32(emphasis / cell))
    patches = resample(_patches(), valleys.shape)
    moisture = 0.4 + 1.2 * valleys + 0.1 * patches
    if "water" in site:
        moisture += 1.5 * resample(_blurred(_blurred(_halved(ground.to_map(site["water"])))), valleys.shape)
    site["hollow"] = ground.from_map(np.tanh(5 * hollows))
    site["patches"] = ground.from_map(patches)
    site["moisture"] = (ground.from_map(moisture) + 0.25 * site["hollow"]).clip(0, 1)
    steepness = _halved(_blurred(_halved(ground.to_map(site["slope"]))))
    site["surroundings"] = ground.from_map(90 * _blurred(_blurred(steepness)))
    if np.isfinite(sea):
        site["shore"] = (ground.heights - np.float32(sea)) / np.float32(
            ground.metre * (0.1 if ground.globe else 1)
        )
    if ground.globe:
        site["latitude"] = ground.from_map(np.array([[1, 1], [0, 0], [1, 1]], np.float32))
    return site


def _claims(site: Mapping[str, Floats], climate: Climate) -> dict[str, Floats | float]:
    """How much each layer takes of the ground that those above it leave."""
    slope, hollow, patches, moisture = 90 * site["slope"], site["hollow"], site["patches"], site["moisture"]
    cold, dryness = site["height"] + 0.03 * patches, climate.desert - moisture
    if "latitude" in site:
        cold = 0.85 * cold + 1.2 * site["latitude"] ** 2
        horse_latitudes = _ramp(0.1 - np.abs(site["latitude"] - 0.28), 0.25)
        dryness = dryness + 0.45 * horse_latitudes + 0.2 * site["height"] - 0.14
    barren = _ramp(cold - climate.tree_line - 0.2, 0.3)
    # The crest of a steep ridge is level, but it holds no more soil or snow than its sides do.
    steepness = np.maximum(slope, 0.5 * (slope + site["surroundings"]))
    bare = steepness * (1 - 0.2 * hollow) + 9 * barren - 2 * patches - climate.cliffs
    snow = cold - climate.snow_line + 0.24 * hollow - 0.005 * (steepness - 40).clip(-10)
    talus = site["surroundings"] - climate.cliffs + 14 * hollow + 3 * patches + 24 * barren
    hillside = (climate.emphasis * slope).clip(0, 20)
    trees = 0.2 / climate.emphasis * patches + 0.022 * hillside + 0.4 * moisture + (climate.woods - 0.98)
    claims: dict[str, Floats | float] = {
        "snow": _ramp(snow, 0.2) * _ramp(63 + 12 * hollow - steepness, 16),
        "rock": _ramp(bare, 22),
        "mud": 0.6 * _ramp(moisture - 0.9, 0.3) * _ramp(4 - slope, 6) if climate.desert < 1 else 0.0,
        "sand": _ramp(dryness, 0.4) if climate.desert else 0.0,
        "scree": _ramp(talus - 2, 30) * _ramp(56 - slope, 12),
        "forest": _ramp(np.minimum(trees, 2.5 * (climate.tree_line - cold)), 0.42),
    }
    if WOODS in site:
        claims["forest"] = _ramp(site[WOODS] - 0.5 + 0.08 * patches, 0.6)
    if climate.is_distant:
        claims["rock"] = np.maximum(claims["rock"], _ramp(site["height"] - 0.4 - 0.15 * hollow, 0.4))
    if "shore" in site:
        shore = site["shore"]
        beach = _ramp(2.2 + 0.9 * patches - shore - 0.08 * slope, 2.5)
        claims["sand"] = np.maximum(claims["sand"], beach)
        claims["rock"] = np.maximum(claims["rock"], _ramp(slope - 16 - 2 * np.abs(shore), 12))
        claims["forest"] = claims["forest"] * _ramp(shore - 5, 5)
        claims["mud"] = np.maximum(claims["mud"] * (shore > 3), 0.4 * _ramp(0.4 - np.abs(shore - 0.1), 0.5))
        claims["snow"] = claims["snow"] * (shore > 0)
    if "water" in site:
        banks = _ramp(site["water"] - 0.4 - 0.07 * hollow - 0.1 * np.sin(9 * patches), 0.3)
        claims["scree"] = np.maximum(claims["scree"], banks)
        claims["mud"] = np.maximum(claims["mud"], 0.55 * _ramp(site["water"] - 0.48, 0.2))
        claims["forest"] = claims["forest"] * (1 - site["water"])
    if "river" in site:
        claims = {name: claim * (1 - site["river"]) for name, claim in claims.items()}
        claims["scree"], claims["mud"] = claims["scree"] + site["river"], claims["mud"] + 0.5 * site["river"]
    if "plot" in site:
        claims["forest"] = claims["forest"] * (1 - site["plot"])
    if "road" in site:
        claims = {name: claim * (1 - site["road"]) for name, claim in claims.items()}
        claims["scree"] = claims["scree"] + site["road"]
    return claims


def _ramp(values: Floats, width: float) -> Floats:
    """From 0 to 1, over this width about zero."""
    ramp = values * np.float32(1 / width)
    ramp += 0.5
    return np.clip(ramp, 0, 1, out=ramp)


def _concavity(heights: Floats) -> tuple[Floats, Floats]:
    """Two maps, for heights in cells: by how much the slope turns upwards across gullies, and across valleys.

    Each sums the levels of a Laplacian pyramid. The second has half the resolution.
    """
    bends = []
    for level in range(6):
        bends.append((_blurred(heights) - heights) * np.float32(2.0**-level))
        heights = _halved(heights + bends[-1] * 2**level)
    valleys = bends[-1]
    for finer in bends[-2:0:-1]:
        valleys = resample(valleys, finer.shape) + finer * np.float32(0.5 if finer is bends[1] else 1)
    return bends[0] + resample(bends[1] + 0.5 * valleys, bends[0].shape), valleys


def _blurred(grid: Floats) -> Floats:
    """A border is blurred only along itself, so that two tiles agree on it."""
    grid = grid.copy()
    for lines in grid, grid.T:
        lines[1:-1] = 0.25 * (lines[:-2] + lines[2:]) + 0.5 * lines[1:-1]
    return grid


def _halved(grid: Floats) -> Floats:
    return resample(grid, tuple(side // 2 + 1 for side in grid.shape))


@cache
def _patches() -> Floats:
    """A map of fractal noise with a deviation of 1. Its opposite borders are the same."""
    cells = indices(_NOISE_CELLS)
    waves = np.hypot(*np.meshgrid(np.fft.rfftfreq(_NOISE_CELLS), np.fft.fftfreq(_NOISE_CELLS))) * _NOISE_CELLS
    noise = np.fft.irfft2(
        np.fft.rfft2(white_noise(0, 70, cells[None], cells[:, None])) * waves / (waves + 4) ** 3
    )
    return np.pad(noise / noise.std(), (0, 1), "wrap").astype(np.float32)
