"""A second reader and writer of .vox, from the specification, a voxel at a time."""

import struct
from io import BytesIO


def pack(*fields):
    def one(value):
        if isinstance(value, dict):
            return pack(
                len(value),
                *(part for pair in value.items() for text in pair for part in (len(text), text.encode())),
            )
        return value if isinstance(value, bytes) else struct.pack("<i", value)

    return b"".join(map(one, fields))


def file_of(*chunks, version=200):
    children = b"".join(name + pack(len(pack(*fields)), 0, *fields) for name, *fields in chunks)
    return pack(b"VOX ", version, b"MAIN", 0, len(children), children)


def read(path):
    """Each cell's colour index, and the palette's bytes."""
    stream, sizes, models, nodes, palette, hidden = BytesIO(path.read_bytes()[20:]), [], [], {}, None, set()

    def number():
        return struct.unpack("<i", body.read(4))[0]

    def table():
        return dict((body.read(number()).decode(), body.read(number()).decode()) for _ in range(number()))  # noqa: C402

    while head := stream.read(12):
        name, body = head[:4], BytesIO(stream.read(struct.unpack("<i", head[4:8])[0]))
        if name == b"SIZE":
            sizes.append([number() for _ in range(3)])
        elif name == b"XYZI":
            models.append([body.read(4) for _ in range(number())])
        elif name == b"RGBA":
            palette = body.read(1020)
        elif name == b"LAYR" and (layer := (number(), table()))[1].get("_hidden") == "1":
            hidden.add(layer[0])
        elif name in (b"nTRN", b"nGRP", b"nSHP"):
            own = number()
            nodes[own] = name, table(), body
    cells = {}

    def visit(node, place):
        nonlocal body
        name, details, body = nodes[node]
        body = BytesIO(body.getvalue()[body.tell() :])
        if name == b"nTRN":
            child, _, layer, _, frame = number(), number(), number(), number(), table()
            code, shift = int(frame.get("_r", 4)), list(map(int, frame.get("_t", "0 0 0").split()))
            columns = code & 3, code >> 2 & 3, 3 - (code & 3) - (code >> 2 & 3)
            if details.get("_hidden") != "1" and layer not in hidden:
                visit(
                    child,
                    lambda p: place(
                        [p[columns[n]] * (-1 if code >> 4 + n & 1 else 1) + shift[n] for n in range(3)]
                    ),
                )
        elif name == b"nGRP":
            for child in [number() for _ in range(number())]:
                visit(child, place)
        else:
            put([number(), number()][1], place)

    def put(model, place):
        for voxel in models[model]:
            centre = place([voxel[n] + 0.5 - sizes[model][n] // 2 for n in range(3)])
            cells[tuple(round(part - 0.5) for part in centre)] = voxel[3]

    if nodes:
        visit(0, lambda p: p)
    else:
        put(0, lambda p: [p[0], p[1], p[2] + sizes[0][2] // 2])
    return cells, palette
