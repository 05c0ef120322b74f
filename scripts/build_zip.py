"""Build the extension with Blender's own tool, and validate it: build_zip.py [OUT.zip]"""

import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    archive = Path(sys.argv[1]).absolute() if len(sys.argv) > 1 else ROOT / "dist/animgraph.zip"
    archive.parent.mkdir(parents=True, exist_ok=True)
    tool = next(
        Path(sysconfig.get_path("platlib")).glob("bpy/*/scripts/addons_core/bl_pkg/cli/blender_ext.py")
    )
    for words in (["build", "--source-dir", ROOT, "--output-filepath", archive], ["validate", archive]):
        subprocess.run([sys.executable, str(tool), *map(str, words)], check=True, timeout=120)


if __name__ == "__main__":
    main()
