"""What stands for a window where Blender has none: a layout that checks its calls, and a context."""

from types import SimpleNamespace

import bpy
from mathutils import Matrix

FUNCTIONS = bpy.types.UILayout.bl_rna.functions
#: Looks along Y at the 4 by 4 metres round (0, 0, 1.5), so that a metre is 200 pixels.
FRONT = Matrix(((0.5, 0, 0, 0), (0, 0, 0.5, -0.75), (0, 0.01, 0, 0), (0, 0, 0, 1)))


class Layout:
    """Checks each call against this Blender's own RNA, and notes the texts."""

    def __init__(self, texts):
        vars(self)["texts"] = texts

    def __setattr__(self, name, value):
        declared = bpy.types.UILayout.bl_rna.properties[name]
        assert declared.type != "ENUM" or value in declared.enum_items

    def __getattr__(self, name):
        def call(*arguments, **options):
            parameters = FUNCTIONS[name].parameters
            assert set(options) <= set(parameters.keys())
            if "icon" in options:
                assert options["icon"] in parameters["icon"].enum_items
            self.texts.append(options.get("text", ""))
            indices = {"template_list": (2, 4), "prop_search": (0, 2)}.get(name, ())
            for index in (0,) if name.startswith(("prop", "template_")) and not indices else indices:
                _check_property(*arguments[index : index + 2])
            if name in ("menu", "template_list"):
                assert hasattr(bpy.types, arguments[0])
            if name.startswith("operator"):
                area, operator = arguments[0].split(".")
                names = getattr(getattr(bpy.ops, area), operator).get_rna_type().properties.keys()
                assert set(arguments[1:]) <= set(names)
                return type("Button", (), {"__slots__": names})()
            return (self, self) if name == "panel" else self

        return call


def _check_property(owner, name):
    if name.startswith("["):
        owner.path_resolve(name)
    else:
        assert name in owner.bl_rna.properties


def context_for(tree, kind="NODE_EDITOR", shown=(-2400, -1500, 600, 1500)):
    """Of a region of 800 by 800 pixels, beside an editor of `tree`. `shown` is its part of a 2D editor."""

    def region_to_view(x, y):
        return shown[0] + (shown[2] - shown[0]) * x / 800, shown[1] + (shown[3] - shown[1]) * y / 800

    space = SimpleNamespace(type=kind, tree_type="AnimGraphTree", edit_tree=tree, node_tree=tree, path=[])
    space.overlay, space.show_markers = SimpleNamespace(show_overlays=True), True
    region = SimpleNamespace(type="WINDOW", x=0, width=800, height=800, as_pointer=lambda: hash(kind))
    region.view2d, region.tag_redraw = SimpleNamespace(region_to_view=region_to_view), lambda: None
    area = SimpleNamespace(type=kind, regions=[region], spaces=SimpleNamespace(active=space))
    own = {"space_data": space, "region": region, "area": area, "screen": SimpleNamespace(areas=[area])}
    return SimpleNamespace(
        **{
            name: getattr(bpy.context, name)
            for name in (
                "object",
                "scene",
                "view_layer",
                "preferences",
                "selected_objects",
                "pose_object",
                "window_manager",
            )
        },
        **own,
        region_popup=None,
        region_data=SimpleNamespace(perspective_matrix=FRONT, view_location=(0, 0, 1.5)),
    )


def select(node):
    for other in node.id_data.nodes:
        other.select = other == node
    node.id_data.nodes.active = node
    bpy.context.view_layer.update()
