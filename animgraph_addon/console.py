"""The `animgraph` program that the Python package installs."""

import sys

from . import cli


def main() -> None:
    sys.exit(cli.run(sys.argv[1:], _register))


def _register() -> None:
    # Importing this loads Blender, which help and wrong usage do without.
    from . import registration

    registration.register()
