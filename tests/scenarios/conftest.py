from support.blender.fixtures import empty_file, rigify_file  # noqa: F401
