"""Driving a real Blender window by simulated mouse and keys.

A script is a generator: at each `yield`, Blender handles the events so far and draws. `main` starts
`blender` on the script's own file, and in there plays the script and exits.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
Steps = Generator[None, None, Any]
Point = tuple[float, float]
_DONE = "The script has come to its end"


def main(script: Callable[["Window"], Steps], path: str, seconds: int = 280) -> None:
    if "--enable-event-simulate" in sys.argv:
        return _play(script)
    blender = shutil.which("blender") or sys.exit("This needs `blender` on the PATH, and a display")
    options = ["--factory-startup", "--enable-event-simulate", "--window-geometry", "0", "0", "1600", "1000"]
    start = f"import sys; sys.path.insert(0, {str(ROOT / 'scripts')!r})"
    done = subprocess.run(
        [
            blender,
            *options,
            "--python-exit-code",
            "1",
            "--python-expr",
            start,
            "--python",
            path,
            "--",
            *sys.argv[1:],
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=seconds,
    )
    print(done.stdout)
    # Blender prints an exception in a handler, a draw function or an operator, and carries on.
    errors = ("Traceback", "Error: Python", "TypeError", "rna_uiItem", "Could not find button")
    sys.exit(bool(done.returncode) or _DONE not in done.stdout or any(word in done.stdout for word in errors))


def arguments() -> list[str]:
    return sys.argv[sys.argv.index("--") + 1 :]


def _play(script: Callable[["Window"], Steps]) -> None:
    import bpy

    spec: Any = importlib.util.spec_from_file_location("animgraph", ROOT / "__init__.py")
    module = sys.modules["animgraph"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.register()
    window = Window(bpy)
    window.context.preferences.view.show_splash = False
    window.context.preferences.view.smooth_view = 0
    window.context.preferences.view.show_tooltips = False
    window.context.preferences.view.filebrowser_display_type = "SCREEN"
    steps = script(window)

    def step() -> float:
        try:
            next(steps)
            return 0.001
        except StopIteration:
            print(_DONE, flush=True)
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            window.capture(Path(os.environ.get("TMPDIR", "/tmp")) / "animgraph-failure.png")
            sys.stdout.flush()
            os._exit(1)

    bpy.app.timers.register(step, first_interval=0.5, persistent=True)


class Window:
    """Points are pixels of the window, from its bottom left corner."""

    def __init__(self, bpy: Any) -> None:
        self.bpy, self.context = bpy, bpy.context
        self.pointer: Point = (400, 400)

    @property
    def window(self) -> Any:
        return self.context.window_manager.windows[0]

    def area(self, kind: str) -> Any:
        return next(area for area in self.window.screen.areas if area.type == kind)

    def region(self, kind: str, part: str = "WINDOW") -> Any:
        return next(region for region in self.area(kind).regions if region.type == part)

    def within(self, kind: str, part: str = "WINDOW") -> Any:
        return self.context.temp_override(
            window=self.window, area=self.area(kind), region=self.region(kind, part)
        )

    def at(self, kind: str, across: float, up: float) -> Point:
        region = self.region(kind)
        return region.x + region.width * across, region.y + region.height * up

    def wait(self, seconds: float = 0.0) -> Steps:
        until = time.perf_counter() + seconds
        yield from [None] * 3
        while time.perf_counter() < until:
            yield

    def until(self, is_done: Callable[[], object], seconds: float = 60.0) -> Steps:
        limit = time.perf_counter() + seconds
        while not is_done():
            assert time.perf_counter() < limit, "Waited in vain"
            yield

    def send(self, kind: str, value: str, **more: object) -> None:
        x, y = map(round, self.pointer)
        self.window.event_simulate(kind, value, x=x, y=y, **more)

    def move(self, point: Point) -> Steps:
        self.pointer = point
        self.send("MOUSEMOVE", "NOTHING")
        yield from self.wait()

    def press(self, key: str, **modifiers: object) -> Steps:
        self.send(key, "PRESS", **modifiers)
        yield
        modifiers.pop("unicode", None)
        self.send(key, "RELEASE", **modifiers)
        yield from self.wait()

    def type(self, text: str) -> Steps:
        for letter in text:
            yield from self.press(letter.upper() if letter.isalpha() else "SPACE", unicode=letter)

    def click(self, point: Point, button: str = "LEFTMOUSE", **modifiers: object) -> Steps:
        yield from self.move((point[0] + 1, point[1]))
        yield from self.move(point)
        yield from self.press(button, **modifiers)

    def drag(self, start: Point, end: Point, ending: str = "") -> Steps:
        """`ending` is a key to press before the release."""
        yield from self.move((start[0] + 1, start[1]))
        yield from self.move(start)
        self.send("LEFTMOUSE", "PRESS")
        yield
        for fraction in (0.2, 0.5, 0.8, 1.0):
            yield from self.move(
                (start[0] + (end[0] - start[0]) * fraction, start[1] + (end[1] - start[1]) * fraction)
            )
        if ending:
            yield from self.press(ending)
        self.send("LEFTMOUSE", "RELEASE")
        yield from self.wait()

    def search(self, kind: str, text: str) -> Steps:
        """Run an entry of an editor's menus, by F3."""
        yield from self.move(self.at(kind, 0.4, 0.6))
        yield from self.press("F3")
        yield from self.type(text)
        yield from self.press("RET")

    def open_file(self, kind: str, entry: str, path: Path) -> Steps:
        """Run an entry of the menus that opens the file browser, and confirm a file there."""
        yield from self.search(kind, entry)
        yield from self.wait(0.3)
        browser = self.area("FILE_BROWSER").spaces.active.params
        browser.directory = bytes(path.parent)
        yield from self.wait(0.3)
        browser.filename = path.name
        yield from self.move(self.at("FILE_BROWSER", 0.5, 0.1))
        yield from self.press("RET")
        yield from self.wait(0.3)
        yield from self.until(lambda: not self.window.modal_operators)

    def find(self, kind: str, wanted: str) -> Steps:
        """Where a sidebar has the button with this in its Python command or its property's path.

        Blender does not tell where buttons are, so go over them with the mouse.
        """
        for point in _rows_of(self.region(kind, "UI"), self.context.preferences.system.ui_scale):
            # One move leaves a button, and the next enters another.
            self.pointer = point[0] + 1, point[1]
            self.send("MOUSEMOVE", "NOTHING")
            yield from self.move(point)
            with self.within(kind, "UI"):
                if wanted in self._under_pointer():
                    return point
        raise AssertionError(f"The sidebar has no button '{wanted}'")

    def push(self, kind: str, wanted: str) -> Steps:
        yield from self.click((yield from self.find(kind, wanted)))

    def capture(self, path: Path, box: tuple[int, int, int, int] | None = None) -> None:
        """`box` is the left, bottom, width and height of the part to keep, where ImageMagick can cut it."""
        # Blender's own screenshot is black where OpenGL is done in software.
        if shutil.which("import") and os.environ.get("DISPLAY"):
            left, bottom, width, height = box or (0, 0, self.window.width, self.window.height)
            crop = f"{width}x{height}+{left}+{self.window.height - bottom - height}"
            found = subprocess.run(["xdotool", "getactivewindow"], capture_output=True, text=True, check=True)
            subprocess.run(
                ["import", "-window", found.stdout.strip(), "-crop", crop, "+repage", path], check=True
            )
        else:
            with self.context.temp_override(window=self.window):
                self.bpy.ops.screen.screenshot(filepath=str(path))

    def shot(self, path: Path, *kinds: str) -> Steps:
        """A picture of the window, or of some of its editors."""
        yield from self.wait(0.3)
        areas = list(map(self.area, kinds))
        left, bottom = (min((getattr(area, axis) for area in areas), default=0) for axis in "xy")
        right = max((area.x + area.width for area in areas), default=self.window.width)
        top = max((area.y + area.height for area in areas), default=self.window.height)
        self.capture(path, (left, bottom, right - left, top - bottom))

    def _under_pointer(self) -> str:
        if found := self.context.property:
            return str(found[1])
        operators, manager = self.bpy.ops.ui, self.context.window_manager
        if not operators.copy_python_command_button.poll():
            return ""
        operators.copy_python_command_button()
        return str(manager.clipboard)


def _rows_of(sidebar: Any, scale: float) -> Iterator[Point]:
    for y in range(sidebar.y + sidebar.height - round(40 * scale), sidebar.y, -round(17 * scale)):
        for across in (0.25, 0.6):
            yield sidebar.x + sidebar.width * across, y
