"""Bone maps that are read from VRM tables."""

from animgraph.runtime.formats.bone_map_file import from_vrm


def test_vrm_tables_of_both_versions_are_read():
    old = ["hips", "upperChest", "leftLowerArm", "rightToes", "leftThumbProximal", "leftLittleDistal", "jaw"]
    new = [name.replace("ThumbProximal", "ThumbMetacarpal") for name in old]
    expected = dict(
        zip(
            ("hips", "spine_3", "left_forearm", "right_toe", "left_thumb_1", "left_pinky_3"),
            "abcdef",
            strict=True,
        )
    )
    assert (
        from_vrm(
            {"VRM": {"humanoid": {"humanBones": [{"bone": b, "node": i} for i, b in enumerate(old)]}}},
            "abcdefg",
        )
        == expected
    )
    assert (
        from_vrm(
            {"VRMC_vrm": {"humanoid": {"humanBones": {b: {"node": i} for i, b in enumerate(new)}}}}, "abcdefg"
        )
        == expected
    )
    assert from_vrm({}, "") == {}
    as_unity_spells = [{"bone": b[0].upper() + b[1:], "node": i} for i, b in enumerate(old)]
    assert from_vrm({"VRM": {"humanoid": {"humanBones": as_unity_spells}}}, "abcdefg") == expected
