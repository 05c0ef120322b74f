"""One body in a T-pose, with the bones and the names that each common tool gives it."""

import numpy as np

from animgraph.runtime import Bone, Skeleton
from animgraph.runtime.rig.recognition.joints import ALL_JOINTS, FINGERS
from animgraph.runtime.rig.skeleton import RigSamples

#: Of the trunk and the left side, in metres. It faces -Y.
POSITIONS = {
    "floor": (0, 0, 0),
    "hips": (0, 0, 0.95),
    **{f"spine_{i}": (0, 0, 0.98 + 0.07 * i) for i in range(1, 7)},
    **{f"neck_{i}": (0, 0.01, 1.47 + 0.03 * i) for i in (1, 2, 3)},
    "head": (0, 0, 1.6),
    "crown": (0, 0, 1.8),
    "jaw": (0, -0.03, 1.59),
    "eye": (0.03, -0.08, 1.67),
    "breast": (0.09, -0.06, 1.32),
    "shoulder": (0.03, 0, 1.45),
    "blade": (0.12, 0, 1.45),
    "upper_arm": (0.2, 0, 1.45),
    "biceps": (0.34, 0.005, 1.45),
    "forearm": (0.48, 0.01, 1.45),
    "radius": (0.605, 0.005, 1.45),
    "hand": (0.73, 0, 1.45),
    "palm": (0.755, 0, 1.45),
    "knuckles": (0.82, 0, 1.45),
    "fingertips": (0.91, 0, 1.45),
    **{f"thumb_{i}": (0.73 + 0.025 * i, -0.005 - 0.025 * i, 1.44) for i in (1, 2, 3)},
    **{
        f"{finger}_{i}": (0.79 + 0.03 * i, 0.02 * row - 0.03, 1.45)
        for row, finger in enumerate(FINGERS[1:])
        for i in (1, 2, 3)
    },
    "thigh": (0.1, 0, 0.9),
    "femur": (0.1, -0.005, 0.7),
    "shin": (0.1, -0.01, 0.5),
    "calf": (0.1, -0.005, 0.29),
    "foot": (0.1, 0, 0.08),
    "instep": (0.1, -0.06, 0.04),
    "toe": (0.1, -0.13, 0.02),
    "tiptoe": (0.1, -0.2, 0.02),
}


def _fingers(hand, pattern, names, palm="", numbers="123"):
    """`pattern` has F for a finger's name and N for a joint's number."""
    return "\n".join(
        " ".join(
            [hand]
            + [palm.replace("F", name) + "=palm"] * bool(palm and finger != "thumb")
            + [
                f"{pattern.replace('%N', n).replace('%F', name)}={finger}_{i}"
                for i, n in enumerate(numbers, 1)
            ]
        )
        for finger, name in zip(FINGERS, names.split(), strict=True)
    )


#: The words for left and right, and chains of bones. A line starts with the chain's parent, or with '-'. Each
#: bone is name=position, with # for the side and + for a space. A bone is the joint that its position is
#: named after, unless that starts with ~. A bone that ends in ! has no skin.
CONVENTIONS = {
    "Mixamo": (
        "Left Right",
        f"""- m:Hips=hips m:Spine=spine_1 m:Spine1=spine_2 m:Spine2=spine_3 m:Neck=neck_1 m:Head=head
        m:Head m:HeadTop_End=crown!
        m:Spine2 m:#Shoulder=shoulder m:#Arm=upper_arm m:#ForeArm=forearm m:#Hand=hand
        {_fingers("m:#Hand", "m:#Hand%F%N", "Thumb Index Middle Ring Pinky")}
        m:Hips m:#UpLeg=thigh m:#Leg=shin m:#Foot=foot m:#ToeBase=toe m:#Toe_End=tiptoe!""",
    ),
    "Unreal": (
        "l r",
        f"""- root=floor! pelvis=hips spine_01=spine_1 spine_02=spine_2 spine_03=spine_3 spine_04=spine_4
        spine_04 spine_05=spine_5 neck_01=neck_1 neck_02=neck_2 head=head
        spine_05 clavicle_#=shoulder upperarm_#=upper_arm lowerarm_#=forearm hand_#=hand
        upperarm_# upperarm_twist_01_#=biceps
        lowerarm_# lowerarm_twist_01_#=radius
        {_fingers("hand_#", "%F_0%N_#", "thumb index middle ring pinky", "F_metacarpal_#")}
        pelvis thigh_#=thigh calf_#=shin foot_#=foot ball_#=toe
        thigh_# thigh_twist_01_#=femur
        calf_# calf_twist_01_#=calf
        root ik_foot_root=floor! ik_foot_#=~foot!
        root ik_hand_root=floor! ik_hand_gun=floor! ik_hand_#=~hand!""",
    ),
    "Rigify": (
        "L R",
        f"""- spine=hips spine.001=spine_1 spine.002=spine_2 spine.003=spine_3 spine.004=neck_1
        spine.004 spine.005=neck_2 spine.006=head
        spine.003 shoulder.#=shoulder upper_arm.#=upper_arm forearm.#=forearm hand.#=hand
        spine.003 breast.#=breast
        {_fingers("hand.#", "%F.0%N.#", "thumb f_index f_middle f_ring f_pinky")}
        spine pelvis.#=~hips
        spine thigh.#=thigh shin.#=shin foot.#=foot toe.#=toe
        foot.# heel.02.#=instep!""",
    ),
    "Rigify's deform bones": (
        "L R",
        """- root=floor! DEF-spine=hips DEF-spine.001=spine_1 DEF-spine.002=spine_2 DEF-spine.003=spine_3
        DEF-spine.003 DEF-spine.004=neck_1 DEF-spine.005=neck_2 DEF-spine.006=head
        DEF-spine.003 DEF-shoulder.#=shoulder DEF-upper_arm.#=upper_arm DEF-upper_arm.#.001=biceps
        DEF-upper_arm.#.001 DEF-forearm.#=forearm DEF-forearm.#.001=radius DEF-hand.#=hand
        DEF-spine DEF-thigh.#=thigh DEF-thigh.#.001=femur DEF-shin.#=shin DEF-shin.#.001=calf
        DEF-shin.#.001 DEF-foot.#=foot DEF-toe.#=toe""",
    ),
    "Auto-Rig Pro": (
        "l r",
        f"""- c_traj=floor! root.x=hips spine_01.x=spine_1 spine_02.x=spine_2 neck.x=neck_1 head.x=head
        spine_02.x shoulder.#=shoulder arm_stretch.#=upper_arm forearm_stretch.#=forearm hand.#=hand
        arm_stretch.# c_arm_twist_offset.#=~upper_arm
        forearm_stretch.# forearm_twist.#=radius
        {_fingers("hand.#", "c_%F%N.#", "thumb index middle ring pinky", "F1_base.#")}
        root.x thigh_stretch.#=thigh leg_stretch.#=shin foot.#=foot toes_01.#=toe
        thigh_stretch.# thigh_twist.#=~thigh
        leg_stretch.# leg_twist.#=calf""",
    ),
    "VRoid": (
        "L R",
        f"""- Root=floor! J_Bip_C_Hips=hips J_Bip_C_Spine=spine_1 J_Bip_C_Chest=spine_2
        J_Bip_C_Chest J_Bip_C_UpperChest=spine_3 J_Bip_C_Neck=neck_1 J_Bip_C_Head=head J_Adj_#_FaceEye=eye
        J_Bip_C_UpperChest J_Sec_#_Bust1=breast
        J_Bip_C_UpperChest J_Bip_#_Shoulder=shoulder J_Bip_#_UpperArm=upper_arm J_Bip_#_LowerArm=forearm
        J_Bip_#_LowerArm J_Bip_#_Hand=hand
        {_fingers("J_Bip_#_Hand", "J_Bip_#_%F%N", "Thumb Index Middle Ring Little")}
        J_Bip_C_Hips J_Bip_#_UpperLeg=thigh J_Bip_#_LowerLeg=shin J_Bip_#_Foot=foot J_Bip_#_ToeBase=toe""",
    ),
    "MMD": (
        "左 右",
        f"""- 全ての親=floor! センター=~hips! グルーブ=~hips! 腰=hips! 上半身=spine_1 上半身2=spine_2
        上半身2 首=neck_1 頭=head #目=eye
        上半身2 #肩P=~shoulder! #肩=shoulder #肩C=~upper_arm! #腕=upper_arm #腕捩=biceps #ひじ=forearm
        #ひじ #手捩=radius #手首=hand
        {_fingers("#手首", "#%F%N", "親指 人指 中指 薬指 小指", numbers=[chr(0xFF11 + i) for i in range(3)])}
        腰 下半身=~spine_1 腰キャンセル#=~thigh! #足=thigh #ひざ=shin #足首=foot #つま先=toe
        全ての親 #足IK親=floor! #足IK=~foot! #つま先IK=~toe!""",
    ),
    "3ds Max Biped": (
        "L R",
        """- Bip01=~hips! Bip01+Pelvis=hips Bip01+Spine=spine_1 Bip01+Spine1=spine_2 Bip01+Spine2=spine_3
        Bip01 Bip01+Footsteps=floor!
        Bip01+Spine2 Bip01+Neck=neck_1 Bip01+Head=head Bip01+HeadNub=crown!
        Bip01+Neck Bip01+#+Clavicle=shoulder Bip01+#+UpperArm=upper_arm Bip01+#+Forearm=forearm
        Bip01+#+Forearm Bip01+#+Hand=hand Bip01+#+Finger0=thumb_1 Bip01+#+Finger01=thumb_2
        Bip01+#+Hand Bip01+#+Finger1=index_1 Bip01+#+Finger11=index_2
        Bip01+#+Hand Bip01+#+Finger2=middle_1 Bip01+#+Finger21=middle_2
        Bip01+#+Hand Bip01+#+Finger3=ring_1 Bip01+#+Finger31=ring_2
        Bip01+#+Hand Bip01+#+Finger4=pinky_1 Bip01+#+Finger41=pinky_2
        Bip01+Spine Bip01+#+Thigh=thigh Bip01+#+Calf=shin Bip01+#+Foot=foot Bip01+#+Toe0=toe
        Bip01+#+Toe0 Bip01+#+Toe0Nub=tiptoe!""",
    ),
    "Character Creator": (
        "L R",
        f"""- CC_BoneRoot=floor! CC_Hip=hips CC_Waist=spine_1 CC_Spine01=spine_2 CC_Spine02=spine_3
        CC_Spine02 CC_NeckTwist01=neck_1 CC_NeckTwist02=neck_2 CC_Head=head CC_FacialBone=~head CC_#_Eye=eye
        CC_Spine02 CC_#_RibsTwist=breast
        CC_Spine02 CC_#_Clavicle=shoulder CC_#_Upperarm=upper_arm! CC_#_Forearm=forearm! CC_#_Hand=hand
        CC_#_Upperarm CC_#_UpperarmTwist01=~upper_arm CC_#_UpperarmTwist02=biceps
        CC_#_Forearm CC_#_ForearmTwist01=~forearm CC_#_ForearmTwist02=radius
        CC_#_Forearm CC_#_ElbowShareBone=~forearm
        {_fingers("CC_#_Hand", "CC_#_%F%N", "Thumb Index Mid Ring Pinky")}
        CC_Hip CC_Pelvis=~hips CC_#_Thigh=thigh! CC_#_Calf=shin! CC_#_Foot=foot CC_#_ToeBase=toe
        CC_#_Thigh CC_#_ThighTwist01=~thigh CC_#_ThighTwist02=femur
        CC_#_Calf CC_#_CalfTwist01=~shin CC_#_CalfTwist02=calf
        CC_#_Calf CC_#_KneeShareBone=~shin
        CC_#_Foot CC_#_ToeBaseShareBone=~toe
        CC_#_ToeBase CC_#_BigToe1=tiptoe""",
    ),
    "Daz": (
        "l r",
        f"""- hip=hips abdomenLower=spine_1 abdomenUpper=spine_2 chestLower=spine_3 chestUpper=spine_4
        chestUpper neckLower=neck_1 neckUpper=neck_2 head=head lowerJaw=jaw
        chestLower #Pectoral=breast
        chestUpper #Collar=shoulder #ShldrBend=upper_arm #ShldrTwist=biceps #ForearmBend=forearm
        #ForearmBend #ForearmTwist=radius #Hand=hand
        {_fingers("#Hand", "#%F%N", "Thumb Index Mid Ring Pinky", "#CarpalF")}
        hip pelvis=~hips #ThighBend=thigh #ThighTwist=femur #Shin=shin #Foot=foot #Metatarsals=instep
        #Foot #Toe=toe #BigToe=tiptoe""",
    ),
    "MakeHuman": (
        "L R",
        f"""- root=hips spine05=spine_1 spine04=spine_2 spine03=spine_3 spine02=spine_4 spine01=spine_5
        spine01 neck01=neck_1 neck02=neck_2 neck03=neck_3 head=head jaw=jaw
        spine02 breast.#=breast
        spine01 clavicle.#=shoulder shoulder01.#=blade upperarm01.#=upper_arm upperarm02.#=biceps
        upperarm02.# lowerarm01.#=forearm lowerarm02.#=radius wrist.#=hand
        {_fingers("wrist.#", "finger%F-%N.#", "1 2 3 4 5", "metacarpalF.#")}
        root pelvis.#=~hips upperleg01.#=thigh upperleg02.#=femur lowerleg01.#=shin lowerleg02.#=calf
        lowerleg02.# foot.#=foot toe1-1.#=toe toe1-2.#=tiptoe""",
    ),
    "SMPL": (
        "left right",
        """- pelvis=hips spine1=spine_1 spine2=spine_2 spine3=spine_3 neck=neck_1 head=head
        spine3 #_collar=shoulder #_shoulder=upper_arm #_elbow=forearm #_wrist=hand #_hand=knuckles
        pelvis #_hip=thigh #_knee=shin #_ankle=foot #_foot=toe""",
    ),
    "Vicon": (
        "Left Right",
        """- Hips=hips Spine=spine_1 Spine1=spine_2 Spine2=spine_3 Spine3=spine_4 Neck=neck_1 Neck1=neck_2
        Neck1 Head=head HeadEnd=crown
        Spine3 #Shoulder=shoulder #Arm=upper_arm #ArmRoll=biceps #ForeArm=forearm #ForeArmRoll=radius
        #ForeArmRoll #Hand=hand
        Hips #UpLeg=thigh #UpLegRoll=femur #Leg=shin #LegRoll=calf #Foot=foot #ForeFoot=toe
        #ForeFoot #ToeBase=tiptoe""",
    ),
    "Xsens": (
        "Left Right",
        """- Pelvis=hips L5=spine_1 L3=spine_2 T12=spine_3 T8=spine_4 Neck=neck_1 Head=head
        T8 #Shoulder=shoulder #UpperArm=upper_arm #ForeArm=forearm #Hand=hand
        Pelvis #UpperLeg=thigh #LowerLeg=shin #Foot=foot #Toe=toe""",
    ),
    "Rokoko": (
        "Left Right",
        f"""- Root=floor Hips=hips Spine1=spine_1 Spine2=spine_2 Spine3=spine_3 Spine4=spine_4 Neck=neck_1
        Neck Head=head
        Spine4 #Shoulder=shoulder #Arm=upper_arm #ForeArm=forearm #Hand=hand
        {_fingers("#Hand", "#Finger%F%N", "1 2 3 4 5", "#FingerFBase", ["Proximal", "Medial", "Distal"])}
        Hips #Thigh=thigh #Shin=shin #Foot=foot #Toe=toe #ToeTip=tiptoe""",
    ),
    "Kinect": (
        "Left Right",
        """- SpineBase=hips SpineMid=spine_1 SpineShoulder=spine_2 Neck=neck_1 Head=head
        SpineShoulder Shoulder#=upper_arm Elbow#=forearm Wrist#=hand Hand#=knuckles HandTip#=fingertips
        SpineBase Hip#=thigh Knee#=shin Ankle#=foot Foot#=toe""",
    ),
    "CMU": (
        "l r",
        """- root=hips lowerback=spine_1 thorax=spine_2 lowerneck=neck_1 head=head
        thorax #clavicle=shoulder #humerus=upper_arm #radius=forearm #wrist=hand
        root #femur=thigh #tibia=shin #foot=foot #toes=toe""",
    ),
    "Names of joints": (
        "Left Right",
        """- Hips=hips Chest=spine_1 Chest2=spine_2 Neck=neck_1 Head=head
        Chest2 #Collar=shoulder #Shoulder=upper_arm #Elbow=forearm #Wrist=hand
        Hips #Hip=thigh #Knee=shin #Ankle=foot #Toe=toe""",
    ),
    "Roblox R15": (
        "Left Right",
        """- Root=floor! HumanoidRootNode=~hips! LowerTorso=hips UpperTorso=spine_1 Head=head
        UpperTorso #UpperArm=upper_arm #LowerArm=forearm #Hand=hand
        LowerTorso #UpperLeg=thigh #LowerLeg=shin #Foot=foot""",
    ),
}


def convention(name, space=None, renamed=lambda bone: bone):
    """The skeleton, moved by the 4 by 4 matrix `space`, and its right bone map."""
    (sides, chains), bones, bone_map, deforming = CONVENTIONS[name], {}, {}, set()
    for side, word, sign in zip(("left", "right"), sides.split(), (1, -1), strict=True):
        for line in chains.splitlines():
            parent, *entries = (each.replace("#", word).replace("+", " ") for each in line.split())
            parent = None if parent == "-" else renamed(parent)
            for entry in entries:
                bone, position = entry.rstrip("!").split("=")
                bone, rest = renamed(bone), np.identity(4)
                rest[:3, 3] = np.multiply(POSITIONS[position.lstrip("~")], (sign, 1, 1))
                rest[:, 3] = rest[:, 3] if space is None else space @ rest[:, 3]
                bones[bone], parent = Bone(bone, parent, rest), bone
                bone_map |= {joint: bone for joint in (position, f"{side}_{position}") if joint in ALL_JOINTS}
                deforming |= set() if entry.endswith("!") else {bone}
    return Skeleton(bones.values(), samples=RigSamples(deforming=frozenset(deforming))), bone_map
