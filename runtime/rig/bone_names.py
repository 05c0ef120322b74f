"""What a bone's name says about it, in the common naming schemes."""

import re
from typing import NamedTuple
from unicodedata import normalize


class Role(NamedTuple):
    #: hips, spine, neck, head, shoulder, upper_arm, forearm, hand, finger, thigh, shin, foot or toe.
    part: str
    #: "left", "right" or "".
    side: str


# Where a name has several of these words, the first line wins: 'LeftHandThumb1', 'Back_Leg_Foot_L'.
_PARTS = {
    word: part
    for part, spellings in (
        ("toe", "toe"),
        ("foot", "foot ankle heel"),
        ("finger", "finger thumb pinky"),
        ("hand", "hand wrist palm"),
        ("shoulder", "shoulder clavicle collar"),
        ("forearm", "elbow radius"),
        ("upper_arm", "humerus shldr"),
        ("shin", "shin calf tibia knee"),
        ("thigh", "thigh femur"),
        ("hips", "hip pelvis buttock"),
        ("upper_arm", "arm"),
        ("thigh", "leg"),
        ("head", "head"),
        ("neck", "neck"),
        ("spine", "spine chest torso thorax abdomen tummy waist"),
    )
    for word in spellings.split()
}
# Everyday words, which count only on one side of the body and where nothing else explains the name.
_VAGUE = dict.fromkeys(("index", "middle", "mid", "ring", "little"), "finger") | {"ball": "toe"}
_FRONT_LEG = {"thigh": "upper_arm", "shin": "forearm", "foot": "hand", "toe": "finger"}
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
_FACE = {"eye", "eyes", "jaw", "face"}
_ATTACHMENTS = _FACE | {"hair", "skirt", "tail", "cape", "cloth", "ribbon", "ear", "brow", "lip"}
_CONTROLS = {
    "ik",
    "fk",
    "pole",
    "target",
    "orient",
    "control",
    "ctrl",
    "mch",
    "vis",
    "tweak",
    "parent",
    "ref",
}
#: The words of MikuMikuDance's names. A word comes before any that it contains.
_JAPANESE = dict(
    pair.split(":")
    for pair in [
        "左:left",
        "右:right",
        "足首:ankle",
        "つま先:toe",
        "足先:toe",
        "ひざ:knee",
        "膝:knee",
        "足:thigh",
        "手首:wrist",
        "ひじ:elbow",
        "肘:elbow",
        "腕捩:twist",
        "手捩:twist",
        "腕:arm",
        "肩:shoulder",
        "上半身:spine",
        "下半身:pelvis",
        "首:neck",
        "頭:head",
        "親指:thumb",
        "人指:index",
        "人差指:index",
        "中指:middle",
        "薬指:ring",
        "小指:pinky",
        "目:eye",
        "髪:hair",
        "スカート:skirt",
        "尻尾:tail",
        "先:end",
    ]
)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_RUN_TOGETHER = re.compile(
    rf"({'|'.join(_SIDES)})?(upper|up|lower|low|lo|fore)?({'|'.join([*_PARTS, *_VAGUE, 'back'])})s?"
    rf"({'|'.join(sorted(_CONTROLS))}|joint|base|twist|left|right)?"
)


def words(name: str) -> list[str]:
    """In lower case, without namespace or numbers: 'rig:lfemur2' gives 'l' and 'femur'."""
    found: list[str] = []
    if not name.isascii():
        name = re.sub("|".join(_JAPANESE), lambda word: f" {_JAPANESE[word[0]]} ", normalize("NFKC", name))
    for word in _WORD.findall(name.rpartition(":")[2]):
        pieces = _RUN_TOGETHER.fullmatch(word.lower())
        found += filter(None, pieces.groups()) if pieces else [word.lower()]
    return found


def side(name: str) -> str:
    """The last side named, since the 'r' of Rigify's 'r_toe.L' stands for rear."""
    said = words(name)
    if said == ["ik", "hand", "gun"]:  # Unreal's weapon target follows the right hand.
        return "right"
    return next((_SIDES[word] for word in reversed(said) if word in _SIDES), "")


def is_control(name: str) -> bool:
    """Whether the bone steers a limb, rather than being a link in it."""
    return not _CONTROLS.isdisjoint(words(name))


def is_end(name: str) -> bool:
    """Whether an exporter has added the bone, to mark where the last real one ends."""
    return not {"end", "nub"}.isdisjoint(words(name))


def is_facial(name: str) -> bool:
    return not _FACE.isdisjoint(words(name))


def role(name: str) -> Role | None:
    """What the name alone says. A control bone has the role of what it steers, and front legs are arms."""
    said, where = set(words(name)), side(name)
    # Character Creator has no neck bones other than 'NeckTwist01' and 'NeckTwist02'.
    if said & _ATTACHMENTS or ("twist" in said and "neck" not in said):
        return None
    word = next((word for word in _PARTS if word in said), "")
    part = _PARTS.get(word)
    if where and word in ("", "hand"):
        part = next((_VAGUE[vague] for vague in _VAGUE if vague in said), part)
    is_lower = bool(said & {"lower", "low", "lo"})
    if word == "arm" and (is_lower or "fore" in said):
        part = "forearm"
    elif word == "leg" and (is_lower or name.endswith(("LeftLeg", "RightLeg"))):  # As in Mixamo.
        part = "shin"
    elif said in ({"lower", "back"}, {"upper", "back"}):
        part = "spine"
    if part is None or (part == "head" and "fore" in said):
        return None
    if said & {"front", "fore"}:
        part = _FRONT_LEG.get(part, part)
    return Role(part, "" if part in ("spine", "neck", "head") else where)
