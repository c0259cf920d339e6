"""OFF, OBJ, STL and GLB, through trimesh. It gets bytes, never a path, so it opens nothing that a file names."""

import re
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from trimesh.exchange import obj, off, stl

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.io.checks import AGAIN, check_complete, check_count
from keras_pointgraph.io.fields import to_cloud


def _triangles(polygons: Any) -> np.ndarray:
    """Polygons of any size, cut into (F, 3) triangles."""
    return trimesh.geometry.triangulate_quads(polygons).reshape(-1, 3)


def read_off(path: Path) -> PointCloud:
    """Read an OFF mesh, also with ModelNet's glued header (`OFF490 518 0`)."""
    text = _text(path)
    if not (counts := re.match(r"\s*C?N?OFF\s*(\d+)\s+(\d+)", text)):
        raise InputError(f"{path}: does not start with OFF and two counts. Correct its extension, or export it again.")
    vertices, faces = map(int, counts.groups())
    check_count(path, vertices)
    rows = len(re.findall(r"\n *\S", text[counts.end() :]))
    check_complete(path, vertices + faces, rows, "vertices and faces")
    mesh = off.load_off(StringIO(text))
    check_complete(path, faces, len(mesh["faces"]), "faces")
    return _cloud(path, [mesh])


def read_obj(path: Path) -> PointCloud:
    """Read an OBJ file as one mesh."""
    # Without texture corners, materials and groups, trimesh has no reason to split or reorder the vertices.
    lines = re.findall(r"^ *((?:v|vn|f) .*)", _text(path).replace("\\\n", " "), re.MULTILINE)
    text = re.sub(r"/\S*", "", "\n".join(lines))
    if (relative := re.search(r"^f .*-", text, re.MULTILINE)) and "\nv " in text[relative.end() :]:
        raise InputError(f"{path}: has negative face indices between its vertices. Export it with absolute indices.")
    if short := re.search(r"^[vf] +\S* *\S* *$", text, re.MULTILINE):
        raise InputError(f"{path}: the line {short[0][:60]!r} has fewer than three values. {AGAIN}")
    loaded = obj.load_obj(StringIO(text), skip_materials=True, maintain_order=True)
    return _cloud(path, list(loaded["geometry"].values()) if "geometry" in loaded else [loaded])


def read_stl(path: Path) -> PointCloud:
    """Read an STL mesh: three vertices a triangle, as it stores them."""
    data = path.read_bytes()
    if b"endsolid" not in data[-1024:].lower():
        if re.match(rb"\s*solid.*\s+facet", data[:1024], re.IGNORECASE):
            raise InputError(f"{path}: truncated: it does not end with 'endsolid'. {AGAIN}")
        count = int.from_bytes(data[80:84], "little")
        check_complete(path, count, max(len(data) - 84, 0) // 50, "triangles")
        data = data[: 84 + 50 * count]  # some exporters pad the end
    loaded = stl.load_stl(BytesIO(data))
    return _cloud(path, list(loaded["geometry"].values()) if "geometry" in loaded else [loaded])


def read_glb(path: Path) -> PointCloud:
    """Read a GLB scene as one mesh, each part in its place."""
    data = path.read_bytes()
    description = data[20 : 20 + int.from_bytes(data[12:16], "little")]
    if re.search(rb"KHR_draco_mesh_compression|_meshopt_compression", description):
        raise InputError(f"{path}: its meshes are compressed. Export it without Draco or meshopt.")
    if re.search(rb'"buffers"\s*:\s*\[[^\]]*"uri"\s*:\s*"(?!data:)', description):
        raise InputError(
            f"{path}: keeps its geometry in other files, which are not opened. Export a self-contained GLB."
        )
    scene: Any = trimesh.load(BytesIO(data), file_type="glb", force="scene", process=False, skip_materials=True)
    parts = []
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        if isinstance(part := scene.geometry[name], trimesh.Trimesh | trimesh.PointCloud):
            colors = part.visual.vertex_colors if part.visual.kind == "vertex" else None  # type: ignore[union-attr]
            vertices = trimesh.transform_points(part.vertices, transform)
            parts.append({"vertices": vertices, "faces": getattr(part, "faces", ()), "vertex_colors": colors})
    return _cloud(path, parts)


def _text(path: Path) -> str:
    return re.sub("#.*", "", path.read_text(encoding="utf-8-sig", errors="replace")).replace("\t", " ")


def _cloud(path: Path, parts: list[dict[str, Any]]) -> PointCloud:
    """Join what trimesh loaded. Colours and normals count if every vertex has them."""
    starts = np.cumsum([0] + [len(part["vertices"]) for part in parts])
    check_count(path, starts[-1])
    fields = {}
    for name, key in {"points": "vertices", "colors": "vertex_colors", "normals": "vertex_normals"}.items():
        if all(np.asarray(part.get(key)).shape[:1] == (len(part["vertices"]),) for part in parts):
            fields[name] = np.concatenate([part[key] for part in parts])
    faces = np.concatenate([_triangles(part.get("faces", ())) + at for part, at in zip(parts, starts, strict=False)])
    return to_cloud(path, fields, faces if len(faces) else None)
