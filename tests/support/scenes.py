"""Scenes to work on, and ways to see what became of them, through Blender's own API alone."""

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector

from .data import public_file


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def ball(name="Ball", **placement):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=2, **placement)
    obj = bpy.context.object
    obj.name = obj.data.name = name
    return obj


def character(with_hole=False):
    """A ball with everything that a rigged, textured and animated model has."""
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(rig)
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for name in "top", "bottom":
        rig.data.edit_bones.new(name).tail = 0, 0, 1
    bpy.ops.object.mode_set(mode="OBJECT")

    obj = ball("Hero")
    obj.parent = obj.modifiers.new("Rig", "ARMATURE").object = rig
    data = obj.data
    if with_hole:
        delete_faces(data, [40])
    top, _, bottom = (obj.vertex_groups.new(name=name) for name in ("top", "unused", "bottom"))
    for vertex in data.vertices:
        top.add([vertex.index], (1 + vertex.co.z) / 2, "REPLACE")
        bottom.add([vertex.index], (1 - vertex.co.z) / 2, "REPLACE")
    for name in "skin", "cloth":
        data.materials.append(bpy.data.materials.new(name))
    for face in data.polygons:
        face.material_index = face.center.z < 0
    data.edges[0].use_seam = True
    data.uv_layers.new(name="Lightmap")
    data.uv_layers.active_index = 1
    data.color_attributes.new("Dirt", "BYTE_COLOR", "CORNER")
    data.color_attributes.new("Tint", "FLOAT_COLOR", "POINT")
    data.color_attributes.active_color_name = data.color_attributes.default_color_name = "Tint"

    obj.shape_key_add(name="Basis")
    tall, wide = (obj.shape_key_add(name=name, from_mix=False) for name in ("tall", "wide"))
    for a, b in zip(tall.data, wide.data, strict=True):
        a.co.z *= 2
        b.co.x *= 2
    for frame in 11, 1:
        tall.value = (frame - 1) / 10
        tall.keyframe_insert("value", frame=frame)
    drive(wide, "value", data.shape_keys, 'key_blocks["tall"].value')
    bpy.context.view_layer.update()
    return obj


def cage():
    """Two bicubic patches with a crease between them."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=6, y_subdivisions=3)
    obj = bpy.context.object
    obj.data.materials.append(bpy.data.materials.get("clay") or bpy.data.materials.new("clay"))
    for vertex in obj.data.vertices:
        vertex.co.z = 0.5 - abs(vertex.co.x) / 2
    return obj


def hoop():
    bpy.ops.mesh.primitive_circle_add(vertices=6)
    return bpy.context.object


def zigzag():
    """A Bezier curve with corners, beside the Z axis."""
    obj = bpy.data.objects.new("Zigzag", bpy.data.curves.new("Zigzag", "CURVE"))
    obj.data.dimensions = "3D"
    points = obj.data.splines.new("BEZIER").bezier_points
    points.add(4)
    for z, point in enumerate(points):
        point.co = 1 + z % 2, 0, z
    for point in points:
        point.handle_left_type = point.handle_right_type = "VECTOR"
    bpy.context.scene.collection.objects.link(obj)
    select(obj)
    return obj


def path(points, name="Path", kind="POLY"):
    """A curve through these points, selected."""
    obj = bpy.data.objects.new(name, bpy.data.curves.new(name, "CURVE"))
    obj.data.dimensions = "3D"
    spline = obj.data.splines.new(kind)
    spline.points.add(len(points) - 1)
    for point, place in zip(spline.points, points, strict=True):
        point.co = *place, 1
    bpy.context.scene.collection.objects.link(obj)
    select(obj)
    return obj


def fur():
    ball()
    bpy.ops.facetry.grow_strands(preset="FUR", count=20)
    return bpy.context.object


def camera(location=(6, -7, 5), **lens):
    """Aimed at the origin."""
    obj = bpy.context.scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    obj.location, obj.rotation_euler = location, Vector(location).to_track_quat("Z", "Y").to_euler()
    for name, value in lens.items():
        setattr(obj.data, name, value)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def lamp(kind="SUN", location=(2, -1, 4), **details):
    bpy.ops.object.light_add(
        type=kind, location=location, rotation=Vector(location).to_track_quat("Z", "Y").to_euler()
    )
    for name, value in details.items():
        setattr(bpy.context.object.data, name, value)
    return bpy.context.object


def lit_character():
    lamp()
    return character(with_hole=True)


def in_view():
    camera()
    lamp()
    bpy.context.scene.render.resolution_percentage = 3
    return ball()


def textured(obj, rgba, size=2):
    image = bpy.data.images.new("Skin", size, size)
    image.pixels = rgba * size**2
    image.pack()
    obj.data.materials.append(material := bpy.data.materials.new("Skin"))
    material.use_nodes = True
    node = material.node_tree.nodes.new("ShaderNodeTexImage")
    node.image = image
    material.node_tree.links.new(node.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
    return material


def colour_source(material):
    """The node that is plugged into its base colour, if any."""
    shader = material.node_tree and material.node_tree.nodes.get("Principled BSDF")
    return shader and next((link.from_node for link in shader.inputs["Base Color"].links), None)


def sculpt_multires(obj):
    """Give the object a Multires modifier if it has none, and push its fine surface about."""
    select(obj)
    if "Multires" not in obj.modifiers:
        obj.modifiers.new("Multires", "MULTIRES")
        bpy.ops.object.multires_subdivide(modifier="Multires")
    shape = bpy.data.meshes.new_from_object(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    for vertex in shape.vertices:
        vertex.co *= 1 + 0.1 * (vertex.index % 3)
    bpy.context.scene.collection.objects.link(target := bpy.data.objects.new("Target", shape))
    select(obj, target)
    bpy.ops.object.multires_reshape(modifier="Multires")
    bpy.data.meshes.remove(shape)
    select(obj)


def mark_freestyle(obj):
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.mark_freestyle_edge()
    bpy.ops.mesh.mark_freestyle_face()
    bpy.ops.object.mode_set(mode="OBJECT")


def scaling(factor):
    return Matrix.Scale(factor, 4)


def points_of(obj):
    """A mesh's vertices, or a curve's knots and handles."""
    if obj.type == "MESH":
        return positions(obj.data)
    if obj.type == "CURVES":
        return column(obj.data.attributes["position"].data, "vector", 3)
    if obj.data.splines[0].type == "POLY":
        return np.concatenate([column(spline.points, "co", 4) for spline in obj.data.splines])
    fields = "handle_left", "co", "handle_right"
    return np.concatenate([column(spline.bezier_points, f, 3) for spline in obj.data.splines for f in fields])


def delete_faces(data, faces):
    mesh = bmesh.new()
    mesh.from_mesh(data)
    bmesh.ops.delete(mesh, geom=[face for face in mesh.faces if face.index in faces], context="FACES")
    mesh.to_mesh(data)


def drive(owner, path, key, source_path):
    driver = owner.driver_add(path).driver
    driver.type = "SUM"
    target = driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = "KEY", key, source_path


def imported(name):
    """The meshes of a public model, selected."""
    path = str(public_file(name))
    importers = {"obj": bpy.ops.wm.obj_import, "stl": bpy.ops.wm.stl_import}
    importers.get(name[-3:], bpy.ops.import_scene.gltf)(filepath=path)
    meshes = scene_meshes()
    select(*meshes)
    return meshes


def scene_meshes():
    objects = bpy.context.scene.objects
    widgets = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
    return [obj for obj in objects if obj.type == "MESH" and obj not in widgets]


def duplicate(obj, linked):
    select(obj)
    bpy.ops.object.duplicate(linked=linked)
    return bpy.context.object


def column(collection, field, width=1, dtype=np.float32):
    values = np.empty(len(collection) * width, dtype)
    collection.foreach_get(field, values)
    return values.reshape(-1, width) if width > 1 else values


def positions(data):
    return column(data.vertices, "co", 3)


def normals(data):
    return column(data.corner_normals, "vector", 3)


def evaluated(obj):
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def blades(grass):
    """(blades, points, 2, 3) both edges of the four-segment ribbons that its nodes make, in the scene."""
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.is_instance and each.parent.original == grass and each.object.type == "MESH":
            matrix = np.array(each.matrix_world)
            return (positions(each.object.data) @ matrix[:3, :3].T + matrix[:3, 3]).reshape(-1, 5, 2, 3)
    raise AssertionError(f"'{grass.name}' has no blades")


def borders(data):
    mesh = bmesh.new()
    mesh.from_mesh(data)
    return sum(edge.is_boundary for edge in mesh.edges)


def is_valid(data):
    copy = data.copy()
    found_faults = copy.validate(verbose=True)
    bpy.data.meshes.remove(copy)
    return not found_faults


def contents(obj):
    """All of the object's mesh that a user could miss, in a form that compares with ==."""
    data = obj.data
    return {
        "positions": positions(data).tolist(),
        "faces": [(tuple(face.vertices), face.material_index, face.use_smooth) for face in data.polygons],
        "edges": [(tuple(edge.vertices), edge.use_seam, edge.use_edge_sharp) for edge in data.edges],
        "normals": np.round(normals(data), 3).tolist(),
        "uvs": {layer.name: column(layer.data, "uv", 2).tolist() for layer in data.uv_layers},
        "colours": {c.name: column(c.data, "color", 4).tolist() for c in data.color_attributes},
        "weights": [{obj.vertex_groups[g.group].name: g.weight for g in v.groups} for v in data.vertices],
        "keys": {
            k.name: column(k.data, "co", 3).tolist() for k in getattr(data.shape_keys, "key_blocks", ())
        },
        "materials": [slot.name for slot in obj.material_slots],
        "layers": layers(data),
    }


_FIELDS = {
    "FLOAT2": "vector",
    "FLOAT_VECTOR": "vector",
    "FLOAT4": "vector",
    "FLOAT_COLOR": "color",
    "BYTE_COLOR": "color",
}
_TRANSIENT = ".select", ".vs.", ".es.", ".uv_select", ".hide", "custom_normal"


def plain(value):
    if isinstance(value, bpy.types.bpy_struct):
        return getattr(value, "name", None)
    return (
        list(map(plain, value)) if hasattr(value, "__len__") and not isinstance(value, str | bytes) else value
    )


def layers(data):
    """Every attribute that holds anything, and the data that Blender keeps outside attributes."""
    found = {
        layer.name: [plain(getattr(item, _FIELDS.get(layer.data_type, "value"))) for item in layer.data]
        for layer in data.attributes
        if not layer.name.startswith(_TRANSIENT)
    }
    for name, elements in (
        ("freestyle_edge", getattr(data, "edges", ())),
        ("freestyle_face", getattr(data, "polygons", ())),
    ):
        found.setdefault(name, [getattr(element, "use_freestyle_mark", False) for element in elements])
    for skin in getattr(data, "skin_vertices", ()):
        found["skin"] = [(*vertex.radius, vertex.use_root) for vertex in skin.data]
    return {name: values for name, values in found.items() if np.any(values)}


def nodes(tree):
    def values(node):
        inputs = [
            plain(getattr(socket, "default_value", None)) for socket in node.inputs if not socket.is_linked
        ]
        return (
            node.bl_idname,
            inputs,
            [plain(getattr(node, name, None)) for name in ("image", "uv_map", "layer_name", "material")],
        )

    links = sorted((link.from_socket.path_from_id(), link.to_socket.path_from_id()) for link in tree.links)
    return {node.name: values(node) for node in tree.nodes}, links


def pixels(image):
    values = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(values)
    return image.size[:], hash(values.tobytes())


def links():
    """Every data-block, and the blocks that point at it."""
    return {
        block.session_uid: sorted(user.session_uid for user in users if not isinstance(user, _INTERFACE))
        for block, users in bpy.data.user_map().items()
        if not isinstance(block, _INTERFACE)
    }


_INTERFACE = bpy.types.Screen, bpy.types.WorkSpace, bpy.types.WindowManager


def census():
    kinds = (
        "objects",
        "meshes",
        "shape_keys",
        "scenes",
        "actions",
        "materials",
        "collections",
        "node_groups",
        "hair_curves",
        "images",
        "curves",
    )
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}


def everything():
    objects = bpy.context.scene.objects
    return {
        "census": census(),
        "meshes": {obj.name: contents(obj) for obj in scene_meshes()},
        "curves": {obj.name: points_of(obj).tolist() for obj in objects if "CURVE" in obj.type},
        "unseen meshes": {data.name: hash(positions(data).tobytes()) for data in bpy.data.meshes},
        "hair": {data.name: layers(data) for data in bpy.data.hair_curves},
        "objects": {
            obj.name: (
                np.round(obj.matrix_basis, 5).tolist(),
                plain(obj.parent),
                obj.display_type,
                obj.hide_render,
                obj.modifiers.keys(),
            )
            for obj in objects
        },
        "images": {image.name: pixels(image) for image in bpy.data.images},
        "materials": {
            m.name: (m.diffuse_color[:], m.node_tree and nodes(m.node_tree)) for m in bpy.data.materials
        },
        "node_groups": {tree.name: nodes(tree) for tree in bpy.data.node_groups},
    }


def reopen(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))


def bring_in(path, name, how="append", kind="Object"):
    """Into a new file, as File > Append or File > Link does."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    getattr(bpy.ops.wm, how)(directory=f"{path}/{kind}/", filename=name)


def run_live():
    """What Live's timer does in a window, until it has nothing left to do."""
    from facetry.addon.live import handlers

    for _ in range(200):
        if handlers.tick() is None:
            return
    raise AssertionError("Live keeps waking itself")
