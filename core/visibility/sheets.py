"""Views on paper. Everything is in millimetres, from the sheet's bottom left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats, Ints, offsets
from ..errors import InputError, SettingError
from ..jobs import Job, finish, portion
from ..limits import DEFAULT_LIMIT
from ..scene.scenery import Scenery
from ..scene.twins import single_sided
from ..scene.view import View
from ..settings.visibility import PAPERS, SheetSettings
from ..shading.paints import Paint, one_sided
from ..space import Camera
from ..vectors import transformed, unit
from .cut_outs import cut_out_job
from .features import Features, find_features
from .fill_colours import fill_colours
from .regions import regions_job
from .roberts import visibility_job
from .see_through import without_culled_backs, without_invisible_faces
from .strokes import DASH, GAP, Paths, chained, dashed, ordered, simplified, without_overlaps

_VIEW_DIRECTIONS = {"FRONT": (0, -1, 0), "TOP": (0, 0, 1), "RIGHT": (1, 0, 0), "ISOMETRIC": (1, -1, 1)}
_GUTTER = 14.0
_CAPTION = 8.0
_SAME = 0.004
"""Lines this near are one line."""
_ALPHA_SPACING = 0.25
"""Between the samples that a cut-out is traced from."""
_LIGHT = unit(np.array([-0.35, 0.75, 0.55]))
"""In the camera's space."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """A drawing, ready to be written."""

    size: tuple[float, float]
    """The paper's width and height."""
    pen: float
    """The width of a visible line. A hidden one has half that."""
    scale: float
    """As in 1:50, or zero where there is none: in perspective, or for a model of unknown unit."""
    visible: Paths = field(default_factory=Paths.none)
    hidden: Paths = field(default_factory=Paths.none)
    is_dashed: bool = False
    """Whether `hidden` is cut into dashes already."""
    fills: tuple[tuple[tuple[float, ...], Paths], ...] = ()
    """Linear colours, and their outlines."""
    cells: Paths = field(default_factory=Paths.none)
    """The outlines of Warnock's quadtree, if they were asked for."""
    title: str = ""
    caption: str = ""
    margin: float = 0.0
    is_cropped: bool = False

    @property
    def ratio(self) -> str:
        """The scale as a caption gives it, such as 1:50 or 2:1, or nothing if there is none."""
        if not self.scale:
            return ""
        return f"1:{self.scale:.4g}" if self.scale >= 1 else f"{1 / self.scale:.4g}:1"


@dataclass(frozen=True, eq=False)
class _Window:
    camera: Camera
    corner: Floats
    size: Floats


def draw_sheet(
    scenery: Scenery,
    settings: SheetSettings | None = None,
    camera: Camera | None = None,
    unit_length: float | None = 1000.0,
    paints: Sequence[Paint] = (Paint(),),
) -> Sheet:
    """A line drawing of the scenery, laid out on paper.

    `unit_length` is a scene unit in millimetres. If that is None the drawing fits the page, and has no scale.
    `paints`, one for each material, colour the fills and cut faces out by their alpha.
    """
    return finish(sheet_job(scenery, settings or SheetSettings(), camera, unit_length, paints))


def sheet_job(
    scenery: Scenery,
    settings: SheetSettings,
    camera: Camera | None,
    unit_length: float | None,
    paints: Sequence[Paint],
    framed: Floats | None = None,
    limit: float = DEFAULT_LIMIT,
) -> Job[Sheet]:
    """`draw_sheet`, as a job. A standard view fits the (n, 3) points `framed`, or else the scenery."""
    if not len(scenery.points):
        raise InputError("There is nothing to draw: no mesh is visible in renders")
    if settings.fills:
        scenery = without_invisible_faces(scenery, paints)
    sheet, windows = _laid_out(scenery.points if framed is None else framed, settings, camera, unit_length)

    def prepare(shown: Scenery) -> Job[tuple[Features, tuple[Ints, Floats] | None]]:
        """Every window has the same scale, and in a standard view shows everything."""
        view = View(single_sided(shown, settings.merge_parts), windows[0].camera, tuple(windows[0].size))
        keeps_hidden, cutting = (
            settings.hidden_lines or len(windows) > 1,
            paints if settings.cut_outs else [Paint()],
        )
        cut, sources = yield from cut_out_job(view, cutting, _ALPHA_SPACING, limit, keeps_hidden)
        features = find_features(cut, settings)
        if not settings.fills:
            return features, None
        numbers, palette = fill_colours(view.scenery, paints)
        return features, (numbers.take(sources), palette)

    prepared = {}
    for number, window in enumerate(windows):
        span, shown = 0.1 + 0.9 * np.array([number, number + 1]) / len(windows), scenery
        if settings.fills:
            view = View(scenery, window.camera, tuple(window.size))
            shown = without_culled_backs(view, one_sided(scenery, paints))
        if shown not in prepared:
            prepared[shown] = yield from portion(prepare(shown), span[0], span[0])
        sheet = yield from portion(_with_view(sheet, window, settings, *prepared[shown]), *span)
    hidden = ordered(sheet.hidden)
    if settings.plotter:
        hidden = dashed(hidden, DASH * sheet.pen / 2, GAP * sheet.pen / 2)
    names = list(dict.fromkeys(scenery.names))
    title = ", ".join(names[:8]) + f" and {len(names) - 8:,} more" * (len(names) > 8)
    labels = title, sheet.ratio and f"Scale {sheet.ratio}", settings.view.replace("_", " ").capitalize()
    caption = "    ".join(filter(None, labels)) if len(windows) > 1 else ""
    return replace(
        sheet,
        visible=ordered(sheet.visible),
        hidden=hidden,
        is_dashed=settings.plotter,
        title=title,
        caption=caption,
    )


def _with_view(
    sheet: Sheet,
    window: _Window,
    settings: SheetSettings,
    features: Features,
    colours: tuple[Ints, Floats] | None,
) -> Job[Sheet]:
    view = View(features.scenery, window.camera, tuple(window.size))
    segments = yield from portion(visibility_job(view, features), 0, 0.3 if settings.fills else 1)
    merge_distance = max(
        _SAME,
        float(np.median(2 * features.scenery.owner_epsilons)) * view.scale * view.camera.is_orthographic,
    )
    tolerance = max(settings.tolerance, 1e-6)
    visible, hidden = (
        simplified(chained(part[..., :2], merge_distance), tolerance).moved(window.corner)
        for part in without_overlaps(*segments, merge_distance)
    )
    sheet = replace(sheet, visible=sheet.visible + visible, hidden=sheet.hidden + hidden)
    if not colours:
        return sheet
    labels, palette = _shaded(view, settings.shades, *colours)
    regions, cells = yield from portion(regions_job(view, labels), 0.3, 1)
    fills = [
        (tuple(palette[label]), simplified(loops, tolerance / 10).moved(window.corner))
        for label, loops in regions.items()
    ]
    cells = cells if settings.show_quadtree else cells[:0]
    squares = np.stack([cells[:, [0, 1, 1, 0, 0], 0], cells[:, [0, 0, 1, 1, 0], 1]], axis=-1)
    outlines = Paths(offsets(np.full(len(squares), 5)), squares.reshape(-1, 2) + window.corner)
    return replace(sheet, fills=(*sheet.fills, *fills), cells=sheet.cells + outlines)


def _shaded(view: View, shades: int, numbers: Ints, colours: Floats) -> tuple[Ints, Floats]:
    """Each triangle's place in a palette that has so many shades of each colour, and the palette."""
    lit = view.scenery.planes[:, :3] @ (_LIGHT @ view.camera.view[:3, :3]) * view.facing
    steps = np.clip((0.7 - 0.7 * lit + 1e-4) * shades, 0, shades - 1).astype(int)
    palette = colours[:, None] * np.linspace(1, 0.25, shades)[:, None] ** 1.3
    return numbers * shades + steps, palette.reshape(-1, 3)


def _laid_out(
    points: Floats, settings: SheetSettings, camera: Camera | None, unit_length: float | None
) -> tuple[Sheet, list[_Window]]:
    """Views stand in a grid of columns and rows, in which related ones line up."""
    if settings.scale and unit_length is None:
        raise SettingError(
            "A Scale needs the model's unit, and the scene's units are None: set them in the scene's "
            "properties, or give --units on the command line, or set Scale to 0"
        )
    if settings.view == "CAMERA":
        if camera is None:
            raise InputError("The scene has no camera: add one, or choose another View")
        if settings.scale and not camera.is_orthographic:
            raise SettingError(
                "A view in perspective has no true scale: make the camera orthographic, or set Scale to 0"
            )
        views = {(0, 0): (camera, 2 / np.diag(camera.projection)[:2])}
    else:
        grid = (
            {(0, 0): "FRONT", (0, 1): "TOP", (1, 0): "RIGHT", (1, 1): "ISOMETRIC"}
            if "ANGLE" in settings.view
            else {(0, 0): settings.view}
        )
        flip = settings.view == "FIRST_ANGLE"
        views = {(column ^ flip, row ^ flip): _framing(points, name) for (column, row), name in grid.items()}
    grid_sizes = np.zeros((2, round(math.sqrt(len(views)))))
    for place, (_, extent) in views.items():
        grid_sizes[(0, 1), place] = np.maximum(grid_sizes[(0, 1), place], extent)

    gutter, foot = (_GUTTER, _CAPTION) if len(views) > 1 else (0, 0)
    wide = np.array(PAPERS[settings.paper], float)
    papers = {"AUTO": [wide, wide[::-1]], "LANDSCAPE": [wide], "PORTRAIT": [wide[::-1]]}[settings.orientation]
    rooms = [paper - 2 * settings.margin - gutter - (0, foot) for paper in papers]
    zooms = [float((room / grid_sizes.sum(axis=1)).min()) for room in rooms]
    paper, room, zoom = papers[np.argmax(zooms)], rooms[np.argmax(zooms)], max(zooms)
    scale, is_cropped = 0.0, False
    if unit_length is not None:
        fitting = _standard(unit_length / zoom)
        scale = settings.scale or (fitting if len(views) > 1 else unit_length / zoom)
        is_cropped, zoom = unit_length / scale > zoom * (1 + 1e-3), unit_length / scale
        if is_cropped and settings.view != "CAMERA":
            raise SettingError(
                f"It does not fit on {settings.paper}: choose larger Paper, or a Scale of {fitting:g}"
            )

    origin = (paper + np.array([0, foot]) - gutter - zoom * grid_sizes.sum(axis=1)) / 2
    windows = []
    for place, (own, extent) in views.items():
        middle = origin + place * (zoom * grid_sizes[:, 0] + gutter) + zoom * grid_sizes[(0, 1), place] / 2
        size = np.minimum(zoom * extent, room) if is_cropped else zoom * extent
        cropped = replace(own, projection=own.projection * np.array([*zoom * extent / size, 1, 1])[:, None])
        windows.append(_Window(cropped, middle - size / 2, size))
    pen = settings.pen or (0.5 if paper.max() < 600 else 0.7)
    true_scale = scale * windows[0].camera.is_orthographic
    sheet = Sheet((paper[0], paper[1]), pen, true_scale, margin=settings.margin, is_cropped=is_cropped)
    return sheet, windows


def _framing(points: Floats, name: str) -> tuple[Camera, Floats]:
    """A camera whose frame is slightly larger than what it sees, and that frame's size."""
    camera = Camera.orthographic(points, _VIEW_DIRECTIONS[name])
    extent = np.ptp(transformed(points, camera.view), axis=0)
    extent = extent[:2] + 1e-4 * (extent.max() or 1)
    projection = camera.projection.copy()
    projection[(0, 1), (0, 1)] = 2 / extent
    return replace(camera, projection=projection), extent


def _standard(least: float) -> float:
    """The next of ISO 5455's scales: 1, 2 and 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least * (1 - 1e-3))
