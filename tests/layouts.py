"""Generated shapes and rooms, written in the public data sets' layouts."""

import json

import h5py
import numpy as np

import keras_pointgraph as kpg
from keras_pointgraph import class_lists
from keras_pointgraph.geometry import generated
from keras_pointgraph.geometry.surface import turn_up

SHAPES = {"chair": generated.chair, "lamp": generated.lamp, "table": generated.table}
SYNSETS = {"chair": "03001627", "lamp": "03636649", "table": "04379243"}
FIRST_PART = {"chair": 12, "lamp": 24, "table": 47}
TETRAHEDRON = "0 0 0\n1 0 0\n0 1 0\n0 0 3\n3 0 1 2\n3 0 1 3\n3 0 2 3\n3 1 2 3\n"


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def shapenet(root, normals=False):
    """Shapes 0-2 of each category are train, 3 is val and 4 is test. The lists repeat shape 4, as the real ones do."""
    made(root / "synsetoffset2category.txt").write_text("".join(f"{n.title()}\t{s}\n" for n, s in SYNSETS.items()))
    for split, seeds in {"train": (0, 1, 2, 3, 4), "val": (3, 4), "test": (4,)}.items():
        entries = [f"shape_data/{synset}/s{seed}" for synset in SYNSETS.values() for seed in seeds]
        made(root / "train_test_split" / f"shuffled_{split}_file_list.json").write_text(json.dumps(entries))
    for name, synset in SYNSETS.items():
        for seed in range(5):
            shape = SHAPES[name](150 + seed, seed)
            if normals:
                rows = np.column_stack([shape.points, np.tile([0, 1, 0], (len(shape), 1)), shape.labels])
                np.savetxt(made(root / synset / f"s{seed}.txt"), rows, "%.6f")
            else:
                np.savetxt(made(root / synset / "points" / f"s{seed}.pts"), shape.points, "%.6f")
                np.savetxt(
                    made(root / synset / "points_label" / f"s{seed}.seg"), shape.labels - FIRST_PART[name] + 1, "%d"
                )
    return root


def modelnet(root, layout):
    """Three chairs and three tables to train on, and one of each to test. Each is tallest along its up axis."""
    shapes = [(kind, "test" if seed == 3 else "train", seed) for kind in ("chair", "table") for seed in range(4)]
    rows = np.column_stack([generated.chair(100).points * [1, 5, 1], np.tile([0, 1, 0], (100, 1))])
    for split in ("train", "test"):
        members = [(kind, f"{kind}_{seed:04}") for kind, where, seed in shapes if where == split]
        for kind, name in members:
            if layout == "off":
                made(root / kind / split / f"{name}.off").write_text("OFF4 4 0\n" + TETRAHEDRON)
            elif layout == "npy":
                np.save(made(root / kind / split / f"{name}.npy"), turn_up(rows[:, :3], "y", "z"))
            elif layout == "resampled":
                np.savetxt(made(root / kind / f"{name}.txt"), rows, "%.6f", ",")
        if layout == "resampled":
            for size in (10, 40):
                (root / f"modelnet{size}_{split}.txt").write_text("\n".join(name for _, name in members))
        if layout == "hdf5":
            made(root / f"{split}_files.txt").write_text(f"data/modelnet40_ply_hdf5_2048/ply_data_{split}0.h5\n")
            with h5py.File(root / f"ply_data_{split}0.h5", "w") as file:
                file["data"], file["normal"] = np.split(np.tile(rows, (len(members), 1, 1)), 2, axis=-1)
                file["label"] = [[class_lists.MODELNET40.index(kind)] for kind, _ in members]
    return root


def small_room(seed):
    """A corner of a room, under 2 m wide, with S3DIS's numbers for ceiling, floor, wall and clutter."""
    room = generated.room(6000, seed)
    corner = (room.points[:, :2] < room.points[:, :2].min(axis=0) + 1.4).all(axis=1)
    names = np.array(generated.ROOM_CLASSES)[room.labels[corner]]
    labels = [class_lists.S3DIS.index(name) if name in ("ceiling", "floor", "wall") else 12 for name in names]
    return kpg.PointCloud(room.points[corner], room.colors[corner], labels=labels)


def pointcept_room(folder, room, label_file, labels):
    np.save(made(folder / "coord.npy"), room.points.astype(np.float32))
    np.save(folder / "color.npy", np.round(255 * room.colors).astype(np.uint8))
    np.save(folder / label_file, labels)


def s3dis(root, pointcept=False, areas=(1, 5)):
    for area in areas:
        for number in (1, 2):
            room, folder = small_room(10 * area + number), root / f"Area_{area}" / f"office_{number}"
            if pointcept:
                pointcept_room(folder, room, "segment.npy", room.labels[:, None])
                continue
            rows = np.column_stack([room.points, np.round(255 * room.colors)])
            for label in np.unique(room.labels):
                name = class_lists.S3DIS[label].replace("clutter", "stairs")
                np.savetxt(
                    made(folder / "Annotations" / f"{name}_1.txt"),
                    rows[room.labels == label],
                    "%.3f %.3f %.3f %d %d %d",
                )
            (folder / "Annotations" / ".DS_Store").write_bytes(b"\0\1")
            (folder / "Annotations" / "Icon").write_bytes(b"")
    return root


def scannet(root, pointcept=False):
    """Floor is NYU40's 2 and wall its 1. Ceiling (22) is not among ScanNet's classes, and clutter becomes chair (5)."""
    for split, seeds in {"train": (0, 1), "val": (2,)}.items():
        for seed in seeds:
            room, name = small_room(seed), f"scene000{seed}_00"
            ids = np.array([22, 2, 1, *[5] * 10])[room.labels]
            if pointcept:
                pointcept_room(root / split / name, room, "segment20.npy", np.where(ids == 22, -1, ids - 1))
            else:
                mesh = kpg.PointCloud(room.points, room.colors, faces=[[0, 1, 2]])
                kpg.write(root / "scans" / name / f"{name}_vh_clean_2.ply", mesh)
                kpg.write(root / "scans" / name / f"{name}_vh_clean_2.labels.ply", mesh, ids)
        if not pointcept:
            (root / f"scannetv2_{split}.txt").write_text("".join(f"scene000{seed}_00\n" for seed in seeds))
    return root


def rooms(root, count=4, points=3000):
    """A user's folder of labelled scans."""
    for seed in range(count):
        kpg.write(root / f"room{seed}.ply", generated.room(points, seed))
    (root / "classes.txt").write_text("\n".join(generated.ROOM_CLASSES))
    return root


def class_folders(root, count=6):
    for name in ("chair", "lamp"):
        for seed in range(count):
            np.save(made(root / name / f"{seed}.npy"), turn_up(SHAPES[name](200, seed).points, "y", "z"))
    return root
