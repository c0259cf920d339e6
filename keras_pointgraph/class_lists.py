"""The classes of the public data sets, in label order."""

SHAPENET_PARTS = {
    "airplane": "body wing tail engine",
    "bag": "handle body",
    "cap": "crown peak",
    "car": "roof hood wheel body",
    "chair": "back seat leg arm",
    "earphone": "cup headband connector",
    "guitar": "head neck body",
    "knife": "blade handle",
    "lamp": "base shade canopy tube",
    "laptop": "keyboard screen",
    "motorbike": "tank seat wheel handle light body",
    "mug": "handle body",
    "pistol": "barrel handle trigger",
    "rocket": "body fin nose",
    "skateboard": "wheel deck truck",
    "table": "top leg drawer",
}


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


SHAPENET_CATEGORIES = tuple(SHAPENET_PARTS)
SHAPENET = tuple(f"{category}/{part}" for category, parts in SHAPENET_PARTS.items() for part in parts.split())
MODELNET40 = _names(
    "airplane bathtub bed bench bookshelf bottle bowl car chair cone cup curtain desk door dresser flower_pot "
    "glass_box guitar keyboard lamp laptop mantel monitor night_stand person piano plant radio range_hood sink sofa "
    "stairs stool table tent toilet tv_stand vase wardrobe xbox"
)
MODELNET10 = _names("bathtub bed chair desk dresser monitor night_stand sofa table toilet")
S3DIS = _names("ceiling floor wall beam column window door table chair sofa bookcase board clutter")
SCANNET = _names(
    "wall floor chair table desk bed bookshelf sofa sink bathtub toilet curtain counter door window shower_curtain "
    "refrigerator picture cabinet other_furniture"
)
SCANNET_NYU40_IDS = (1, 2, 5, 7, 14, 4, 10, 6, 34, 36, 33, 16, 12, 8, 9, 28, 24, 11, 3, 39)
BY_DATASET = {
    "shapenet_part": SHAPENET,
    "modelnet40": MODELNET40,
    "modelnet10": MODELNET10,
    "s3dis": S3DIS,
    "scannet": SCANNET,
}
