"""Characters that come from another file."""

import bpy

from support.blender.scenes import go


def publish(folder):
    """Save all objects as the collection 'Hero' of a library, and start an empty shot."""
    hero = bpy.data.collections.new("Hero")
    bpy.context.scene.collection.children.link(hero)
    for obj in list(bpy.context.scene.collection.objects):
        hero.objects.link(obj)
        bpy.context.scene.collection.objects.unlink(obj)
    go(7)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)


def fetch(folder, kind="collections", name="Hero", **how):
    with bpy.data.libraries.load(str(folder / "library.blend"), **how) as (_, wanted):
        setattr(wanted, kind, [name])
    return getattr(wanted, kind)[0]


def override(folder, name):
    """As Object > Library Override > Make does. The rig gets this name."""
    context, linked = bpy.context, fetch(folder, link=True)
    context.scene.collection.children.link(linked)
    context.view_layer.update()
    made = linked.override_hierarchy_create(context.scene, context.view_layer, do_fully_editable=True)
    if linked in context.scene.collection.children.values():
        context.scene.collection.children.unlink(linked)
    rig = next(obj for obj in made.objects if obj.type == "ARMATURE")
    rig.name = name
    context.view_layer.update()
    return rig


def append(folder):
    bpy.context.scene.collection.children.link(made := fetch(folder))
    return next(obj for obj in made.objects if obj.type == "ARMATURE")
