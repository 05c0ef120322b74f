"""What crowds are scattered on, and their rigs."""

import bpy


def add_surface(size=10.0, slope=0.0):
    mesh = bpy.data.meshes.new("Surface")
    corners = [(x * size, y * size, x * size * slope) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
    mesh.from_pydata(corners, [], [(0, 1, 2, 3)])
    bpy.context.scene.collection.objects.link(surface := bpy.data.objects.new("Surface", mesh))
    return surface


def rigs_of(crowd):
    return sorted((obj for obj in crowd.objects if obj.type == "ARMATURE"), key=lambda obj: obj.name)
