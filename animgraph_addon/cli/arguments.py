"""The commands and their options."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from ...runtime.analysis.quality import CONTACT_HEIGHT
from ...runtime.analysis.quality_faults import TOLERANCE
from ...runtime.analysis.reduction import Tolerance
from ...runtime.formats.event_file import EVENT_FORMATS
from ...runtime.nodes.output import ROOT_MOTIONS

_MOST_JOBS = 256


def parse(argv: Sequence[str]) -> Namespace:
    parser = ArgumentParser(prog="animgraph", description="Run animation graphs on rigs, and bake them.")
    parser.set_defaults(warnings=[])
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, about: str) -> ArgumentParser:
        added = commands.add_parser(name, help=about, description=about.capitalize() + ".")
        added.add_argument("-v", "--verbose", action="store_true", help="show Blender's own output")
        return added

    demo = command("demo", "write the demo character: live, baked and as a picture strip")
    demo.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write to"
    )

    check = command("check", "report what is wrong with a graph on a rig")
    attach = command("attach", "save a .blend file in which a graph drives a rig live")
    bake = command("bake", "save a file that plays a graph's result without the add-on")
    export = command("export", "write takes to .glb or .fbx files for a game, or bake them in a .blend file")
    report = command("report", "measure foot slide, skin in the ground or cloth, pops and the loop seam")
    for each in (check, attach, bake, export, report):
        add = each.add_argument
        add("input", type=Path, metavar="INPUT", help="a .blend, .glb, .gltf, .vrm, .vrma, .fbx or .bvh file")
        add("--graph", type=Path, required=each is attach, metavar="G.json", help="the graph to run")
        add("--rig", metavar="NAME", help="the object to drive, if there are several")
        add(
            "--clips",
            type=Path,
            nargs="+",
            action="extend",
            default=[],
            metavar="FILE",
            help="more actions, from files or folders",
        )
        add("--keep-t-pose", action="store_true", help="keep a T-pose that those clips start with")
        add("--bone-map", type=Path, metavar="M.json", help="the rig's bone map; default: guessed")
        add("--params", type=Path, metavar="P.csv", help="parameter values by frame")
        add("--set", metavar="NAME", help="the set that fills the graph's slots; default: its first")
        add(
            "--root-motion",
            choices=list(ROOT_MOTIONS),
            help="where root motion adds up; default: as in the graph",
        )
        add("--fps", type=_rate, metavar="N", help="the scene's frame rate; clips keep their speed")
        add(
            "--unkeyed",
            choices=("rest", "pose"),
            help="where unkeyed bones go; default: where the input has them",
        )
    bake.add_argument(
        "--frames", type=_frames, metavar="A:B", help="first and last frame; default: the scene's"
    )
    _add_report_options(report)
    _add_export_options(export)
    for each in (bake, export):
        _add_bake_options(each)
    for each in (attach, bake, export):
        formats = (".blend",) if each is attach else (".blend", ".glb", ".fbx")
        about = f"the {_either(formats)} file to write"
        each.add_argument("-o", "--output", type=_output(formats), required=True, metavar="OUT", help=about)
        each.add_argument("--overwrite", action="store_true", help="let an output replace an input")

    # argparse would take the '-5:10' of '--frames -5:10' for an option.
    joined: list[str] = []
    for word in argv:
        if joined[-1:] == ["--frames"] and re.match(r"-\d", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    arguments = parser.parse_args(joined)
    if arguments.command == "report" and arguments.graph and arguments.action is not None:
        report.error("--action plays in place of a graph, so it cannot go with --graph")
    if arguments.command == "export":
        _check_export(export, arguments)
    return arguments


def _add_bake_options(parser: ArgumentParser) -> None:
    add, bones, usual = parser.add_argument, parser.add_mutually_exclusive_group(), Tolerance()
    add("--rate", type=_rate, metavar="N", help="samples a second; default: the frame rate")
    bones.add_argument(
        "--bones", nargs="+", action="extend", metavar="NAME", help="the bones or bone collections to key"
    )
    bones.add_argument(
        "--deform-bones", dest="bones", action="store_const", const="deform", help="key the deforming bones"
    )
    add("--reduce", action="store_true", default=None, help="leave out keys that interpolation reproduces")
    add(
        "--max-distance",
        type=_tolerance,
        metavar="N",
        help=f"largest position error; default: {usual.distance:g}",
    )
    add(
        "--max-angle",
        type=lambda text: math.radians(_tolerance(text)),
        metavar="DEGREES",
        help=f"largest rotation error; default: {math.degrees(usual.angle):g}",
    )
    add("--final", action="store_true", default=None, help="key bones where their constraints put them")


def _add_export_options(export: ArgumentParser) -> None:
    add = export.add_argument
    add(
        "--takes",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="default: those added here, or those ticked",
    )
    for name, about in (("--take-params", "a take"), ("--loop-params", "a take that loops")):
        add(
            name,
            type=Path,
            nargs="+",
            action="extend",
            default=[],
            metavar="P.csv",
            help=f"{about} from each file",
        )
    add("--each-state", action="store_true", help="a take of one cycle for each state and blend sample")
    add("--split", action="store_true", help="a file for each take")
    add("--events", choices=EVENT_FORMATS, help="write the events beside each file")
    add("--nla", action="store_true", default=None, help="in a .blend file, put the takes on NLA tracks")
    add(
        "--jobs",
        type=_jobs,
        default=1,
        metavar="N",
        help="spread the files of --split over so many processes",
    )
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="write only shard I of N of those files")


def _check_export(export: ArgumentParser, arguments: Namespace) -> None:
    is_blend = arguments.output.suffix.lower() == ".blend"
    if is_blend and (arguments.split or arguments.events):
        export.error("--split and --events are for .glb and .fbx files")
    if arguments.nla and not is_blend:
        export.error("--nla is for a .blend file")
    if (arguments.jobs > 1 or arguments.shard[1] > 1) and not arguments.split:
        export.error("--jobs and --shard divide up files, so they need --split")


def _add_report_options(report: ArgumentParser) -> None:
    add = report.add_argument
    add("--action", metavar="NAME", help="an action to play, in place of what the rig plays")
    add("--frames", type=_frames, metavar="A:B", help="default: the scene's, or a lone action's")
    add("--rate", type=_rate, metavar="N", help="samples a second; default: the frame rate")
    add("--ground", metavar="NAME", help="the collection under the feet; default: the graph's, or level")
    add("--level", type=float, metavar="Z", help="the height of level ground; default: the rig's")
    add("--path", metavar="NAME", help="the curve to keep to; default: the graph's")
    add("--feet", nargs="+", action="extend", metavar="BONE", help="the ankles; default: found by name")
    add(
        "--contact-height",
        type=float,
        default=CONTACT_HEIGHT,
        metavar="N",
        help="how high a foot still counts as down, in leg lengths; default: %(default)s",
    )
    add(
        "--tolerance",
        type=float,
        default=TOLERANCE,
        metavar="N",
        help="the slide or penetration that is no fault yet, in leg lengths; default: %(default)s",
    )
    add("--no-skin", dest="skin", action="store_false", help="measure the bones alone, which is quicker")
    add(
        "--cloth", nargs="+", action="extend", metavar="BONE", help="the roots of cloth; default: the graph's"
    )
    add("--json", action="store_true", help="print the figures as JSON")
    about = "a .blend file to write, with a marker on each fault"
    add("-o", "--output", type=_output((".blend",)), metavar="OUT", help=about)
    add("--overwrite", action="store_true", help="let the output replace an input")


def _rate(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d*)?", text) or not 1 <= float(text) <= 1000:
        raise ArgumentTypeError(f"'{text}' is not a frame rate from 1 to 1000")
    return float(text)


def _tolerance(text: str) -> float:
    if not re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+)(e-\d+)?", text):
        raise ArgumentTypeError(f"'{text}' is not a tolerance such as 0.01")
    return float(text)


def _jobs(text: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text) or not 1 <= int(text) <= _MOST_JOBS:
        raise ArgumentTypeError(f"'{text}' is not a number of processes from 1 to {_MOST_JOBS}")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,12})/(\d{1,12})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ArgumentTypeError(f"'{text}' is not a shard from 1/N to N/N, such as 2/8")
    return int(match[1]), int(match[2])


def _frames(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(-?\d{1,9}):(-?\d{1,9})", text)
    if not match or int(match[1]) > int(match[2]):
        raise ArgumentTypeError(f"'{text}' is not a range of frames such as 1:120")
    return int(match[1]), int(match[2])


def _either(formats: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(formats[:-1]), formats[-1])))


def _output(formats: Sequence[str]) -> Callable[[str], Path]:
    def checked(text: str) -> Path:
        if Path(text).suffix.lower() not in formats:
            raise ArgumentTypeError(f"'{text}' does not end in {_either(formats)}")
        return Path(text)

    return checked
