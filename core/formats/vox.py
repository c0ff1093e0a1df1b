"""MagicaVoxel's .vox: little-endian chunks under MAIN, with a scene graph that places the models."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from ..arrays import Flags, Ints, concatenate_columns, groups
from ..errors import InputError, about
from ..limits import DEFAULT_LIMIT, check_size
from ..settings.voxels import MOST_COLOURS
from ..voxels.grid import Palette, Voxels
from .storage import read_bytes, write_whole

_SIDE = 256
_WORLD = 1000
"""MagicaVoxel keeps a model's position from minus this to one short of it."""
_MOST_FLUX = 4
_VOXEL_BYTES = 80
_MAX_COORDINATE = 100_000
_MAX_INSTANCES = 100_000
_MAX_DEPTH = 200


def _default_palette() -> Palette:
    ramp = np.array([0xEE, 0xDD, 0xBB, 0xAA, 0x88, 0x77, 0x55, 0x44, 0x22, 0x11])[:, None]
    cube = np.array(list(product(range(255, -1, -51), repeat=3)))[:-1]
    return Palette.of(
        np.concatenate([cube, *(ramp * tint for tint in (*np.eye(3, dtype=int), np.ones(3, int)))])
    )


class _Reader:
    def __init__(self, contents: memoryview, what: str) -> None:
        self.contents, self.what = contents, what

    def take(self, count: int) -> memoryview:
        if not 0 <= count <= len(self.contents):
            raise InputError(
                f"{self.what} is cut short, or gives a wrong size: {count:,} bytes of {len(self.contents):,}"
            )
        taken, self.contents = self.contents[:count], self.contents[count:]
        return taken

    def end(self) -> None:
        if len(self.contents):
            raise InputError(f"{self.what} gives a wrong size: {len(self.contents):,} bytes are left over")

    def numbers(self, count: int) -> list[int]:
        return np.frombuffer(self.take(4 * count), "<i4").tolist()

    def number(self) -> int:
        return self.numbers(1)[0]

    def real(self) -> float:
        return struct.unpack("<f", self.take(4))[0]

    def table(self) -> dict[str, str]:
        texts = [str(self.take(self.number()), "utf-8", "replace") for _ in range(2 * self.number())]
        return dict(zip(texts[::2], texts[1::2], strict=True))

    def chunks(self) -> Iterator[tuple[bytes, "_Reader", "_Reader"]]:
        while len(self.contents):
            name, (size, inner) = bytes(self.take(4)), self.numbers(2)
            what = f"its {name.decode('ascii', 'replace')!r} chunk"
            outer, self.what = self.what, what
            yield name, _Reader(self.take(size), what), _Reader(self.take(inner), what)
            self.what = outer


@dataclass
class _Node:
    children: list[int] = field(default_factory=list)
    model: int | None = None
    rotation: Ints = field(default_factory=lambda: np.eye(3, dtype=int))
    translation: Ints = field(default_factory=lambda: np.zeros(3, int))
    layer: int = -1
    is_hidden: bool = False


class _Document:
    def __init__(self) -> None:
        self.sizes: list[list[int]] = []
        self.models: list[Ints] = []
        self.nodes: dict[int, _Node] = {}
        self.hidden_layers, self.palette, self.is_animated = set[int](), _default_palette(), False

    def add(self, name: bytes, chunk: _Reader) -> None:
        if name == b"SIZE":
            self.sizes.append(chunk.numbers(3))
        elif name == b"XYZI":
            self.models.append(np.frombuffer(chunk.take(4 * chunk.number()), np.uint8).reshape(-1, 4))
            chunk.end()
        elif name == b"RGBA":
            self.palette.colours[:] = np.frombuffer(chunk.take(4 * MOST_COLOURS), np.uint8).reshape(-1, 4)
        elif name == b"MATL" and 0 < (number := chunk.number()) <= MOST_COLOURS:
            _set_material(self.palette, number - 1, chunk.table())
        elif name == b"MATT" and 0 < (number := chunk.number()) <= MOST_COLOURS:
            _set_material(self.palette, number - 1, _old_material(chunk))
        elif name == b"LAYR":
            number, details = chunk.number(), chunk.table()
            self.hidden_layers |= {number} if details.get("_hidden") == "1" else set()
        elif name in (b"nTRN", b"nGRP", b"nSHP"):
            number, details = chunk.number(), chunk.table()
            self.nodes[number] = self._node(name, chunk, _Node(is_hidden=details.get("_hidden") == "1"))

    def _node(self, name: bytes, chunk: _Reader, node: _Node) -> _Node:
        if name == b"nGRP":
            node.children = chunk.numbers(chunk.number())
            return node
        if name == b"nTRN":
            child, _, node.layer = chunk.numbers(3)
            node.children = [child]
        frames = [(chunk.number() if name == b"nSHP" else None, chunk.table()) for _ in range(chunk.number())]
        self.is_animated |= len(frames) > 1
        node.model, frame = min(frames, key=lambda each: int(each[1].get("_f", 0)), default=(None, {}))
        node.rotation = _rotation(int(frame.get("_r", 4)))
        node.translation = np.array([int(part) for part in frame.get("_t", "0 0 0").split()]).reshape(3)
        if np.abs(node.translation).max() > _MAX_COORDINATE:
            raise InputError(f"it places a model over {_MAX_COORDINATE:,} cells away")
        return node

    def instances(self) -> Iterator[tuple[int, Ints, Ints]]:
        """Each model that shows, with its (3, 3) rotation and (3,) translation in cells.

        With no scene graph, further models are later frames.
        """
        if not self.nodes:
            self.is_animated = len(self.models) > 1
            self.nodes[0] = _Node(model=0, translation=np.array([0, 0, self.sizes[0][2] // 2]))
        pending: list[tuple[tuple[int, ...], Ints, Ints]] = [((0,), np.eye(3, dtype=int), np.zeros(3, int))]
        visits = 0
        while pending:
            path, rotation, translation = pending.pop()
            if path[-1] in path[:-1]:
                raise InputError(f"its scene graph has a cycle, at node {path[-1]}")
            if (node := self.nodes.get(path[-1])) is None:
                raise InputError(f"its scene graph has no node {path[-1]}")
            if (visits := visits + len(node.children)) > _MAX_INSTANCES or len(path) > _MAX_DEPTH:
                raise InputError(
                    f"its scene graph is over {_MAX_DEPTH} deep, or has over {_MAX_INSTANCES:,} places"
                )
            if not (node.is_hidden or node.layer in self.hidden_layers):
                rotation, translation = rotation @ node.rotation, rotation @ node.translation + translation
                pending += [((*path, child), rotation, translation) for child in reversed(node.children)]
                if node.model is not None:
                    if not 0 <= node.model < len(self.models):
                        raise InputError(f"its scene graph names model {node.model}, which it lacks")
                    yield node.model, rotation, translation


def _rotation(code: int) -> Ints:
    first, second = code & 3, code >> 2 & 3
    if first == second or 3 in (first, second):
        raise InputError(f"its rotation {code} is no rotation")
    signs = [[-1 if code >> bit & 1 else 1] for bit in (4, 5, 6)]
    return np.eye(3, dtype=int)[[first, second, 3 - first - second]] * signs


def _old_material(chunk: _Reader) -> dict[str, str]:
    """A MATT chunk in MATL's words. Each of its bits that is set has a value from 0 to 1 after them."""
    kind, weight, bits = chunk.number(), chunk.real(), chunk.number()
    names = "_plastic", "_rough", "_spec", "_ior", "_att", "_flux"
    values = {name: chunk.real() for bit, name in enumerate(names) if bits >> bit & 1}
    values |= {"_weight": weight, "_flux": _MOST_FLUX * min(values.get("_flux", 0), 1)}
    details = {name: str(value) for name, value in values.items()}
    return details | {"_type": {1: "_metal", 2: "_glass", 3: "_emit"}.get(kind, "_diffuse")}


def _set_material(palette: Palette, index: int, details: dict[str, str]) -> None:
    """Older files give the strength of each kind as its weight."""
    kind, weight = details.get("_type"), details.get("_weight", "0")
    emission = (
        float(details.get("_emit", weight)) * (1 + float(details.get("_flux", 0))) if kind == "_emit" else 0
    )
    metal = float(details.get("_metal", weight)) if kind in ("_metal", "_blend") else 0
    roughness = float(details.get("_rough", 0.1)) if kind in ("_metal", "_blend", "_glass") else 0.8
    clearness = float(details.get("_trans", details.get("_alpha", weight))) if kind == "_glass" else 0
    values = np.nan_to_num([emission, metal, roughness, clearness]).clip(0, (100, 1, 1, 1))
    palette.finishes[index], palette.transparencies[index] = values[:3], values[3]


def read_vox(path: str | Path, limit: float = DEFAULT_LIMIT) -> tuple[Voxels, bool]:
    """All the visible models on one grid, and whether that is the first frame of several.

    `limit` is in bytes.
    """
    contents, document = read_bytes(Path(path), int(limit)), _Document()
    with about(path):
        if contents[:4] != b"VOX " or contents[8:12] != b"MAIN"[: len(contents[8:12])]:
            raise InputError("it is no MagicaVoxel file, though other programs use the name .vox too")
        file = _Reader(memoryview(contents), "it")
        file.take(8)
        try:
            for name, chunk, _ in next(file.chunks(), (b"", file, file))[2].chunks():
                document.add(name, chunk)
        except (ValueError, OverflowError):
            raise InputError(f"{chunk.what} has text where a number should be") from None
        file.end()
        if not document.models or len(document.models) != len(document.sizes):
            raise InputError("it has no model, or one without a size")
        if not all(0 < side <= _MAX_COORDINATE for size in document.sizes for side in size):
            raise InputError("one of its models has an impossible size")
        instances = list(document.instances())
        count = sum(len(document.models[model]) for model, _, _ in instances)
        check_size(count * _VOXEL_BYTES, limit, f"its {count:,} voxels", "raise Size Limit")
        parts = [(np.zeros((0, 3), int), np.zeros(0, np.uint8))]
        for model, rotation, translation in instances:
            voxels = document.models[model][document.models[model][:, 3] > 0]
            # Centres, in half cells.
            doubled = 2 * (voxels[:, :3] - np.array(document.sizes[model]) // 2) + 1
            parts.append(((doubled @ rotation.T >> 1) + translation, voxels[:, 3] - 1))
        cells, colours = concatenate_columns(parts)
        if not len(cells):
            raise InputError("it has no voxels that show")
        if np.abs(cells).max() > _MAX_COORDINATE:
            raise InputError(f"it places a model over {_MAX_COORDINATE:,} cells away")
    return Voxels.from_cells(cells, colours, document.palette), document.is_animated


def write_vox(path: str | Path, voxels: Voxels, limit: float = DEFAULT_LIMIT) -> None:
    """Write the voxels as models of at most 256 cells a side, placed by a scene graph.

    A grid that is outside MagicaVoxel's world is moved to its middle. `limit` is in bytes.
    """
    check_size(
        len(voxels) * _VOXEL_BYTES,
        limit,
        f"{len(voxels):,} voxels",
        "use fewer cells or Surface mode, or raise Size Limit",
    )
    cells, colours = voxels.cells()
    tiles = np.ravel_multi_index(
        tuple(((cells - voxels.corner) // _SIDE).T), np.array(voxels.shape) // _SIDE + 1
    )
    models, nodes, centres = [], [], []
    for chosen in groups(tiles):
        own = cells[chosen]
        low, size = own.min(axis=0), np.ptp(own, axis=0) + 1
        body = np.column_stack([own - low, colours[chosen] + 1]).astype(np.uint8).tobytes()
        models += [_chunk(b"SIZE", *size.tolist()), _chunk(b"XYZI", len(own), body)]
        centres.append(low + size // 2)
    for number, centre in enumerate(_within_the_world(np.reshape(centres, (-1, 3)), voxels)):
        place = {"_t": " ".join(map(str, centre))}
        nodes += [
            _chunk(b"nTRN", 2 * number + 2, {}, 2 * number + 3, -1, 0, 1, place),
            _chunk(b"nSHP", 2 * number + 3, {}, 1, number, {}),
        ]
    root = (
        _chunk(b"nTRN", 0, {}, 1, -1, -1, 1, {}),
        _chunk(b"nGRP", 1, {}, len(nodes) // 2, *range(2, len(nodes) + 2, 2)),
    )
    finishes = [_chunk(b"MATL", number, details) for number, details in _materials(voxels.palette)]
    rest = _chunk(b"LAYR", 0, {}, -1), _chunk(b"RGBA", voxels.palette.colours.tobytes(), 0)
    children = b"".join([*models, *root, *nodes, *rest, *finishes])
    write_whole(Path(path), b"VOX " + struct.pack("<i4sii", 150, b"MAIN", 0, len(children)) + children)


def _materials(palette: Palette) -> Iterator[tuple[int, dict[str, str]]]:
    """The number and details of each colour that is not simply diffuse."""
    table = np.column_stack([palette.finishes, palette.transparencies]).tolist()
    for number, (emission, metal, roughness, clearness) in enumerate(table, 1):
        flux, rough = max(int(np.ceil(emission)) - 1, 0), {"_rough": f"{roughness:g}"}
        if emission:
            yield number, {"_type": "_emit", "_emit": f"{emission / (1 + flux):g}", "_flux": str(flux)}
        elif metal:
            yield number, {"_type": "_metal", "_metal": f"{metal:g}", **rough}
        elif clearness:
            yield number, {"_type": "_glass", "_trans": f"{clearness:g}", "_alpha": f"{clearness:g}", **rough}


def _within_the_world(centres: Ints, voxels: Voxels) -> Ints:
    """The (models, 3) positions, centred along each axis on which any is out of MagicaVoxel's range."""

    def is_outside(places: Ints) -> Flags:
        return np.logical_or.reduce((places < -_WORLD) | (places >= _WORLD))

    centres = centres - is_outside(centres) * (np.array(voxels.shape) // 2 + voxels.corner)
    if is_outside(centres).any():
        raise InputError(
            f"The grid is {max(voxels.shape):,} cells long, and MagicaVoxel's world is {2 * _WORLD:,}: "
            "lower Resolution, or export the mesh"
        )
    return centres


def _chunk(name: bytes, *fields: int | bytes | dict[str, str]) -> bytes:
    def packed(value: int | bytes | dict[str, str]) -> bytes:
        if isinstance(value, dict):
            return packed(len(value)) + b"".join(
                packed(len(text)) + text.encode() for pair in value.items() for text in pair
            )
        return value if isinstance(value, bytes) else struct.pack("<i", value)

    body = b"".join(map(packed, fields))
    return name + struct.pack("<ii", len(body), 0) + body
