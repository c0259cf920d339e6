"""Draw the README's and the cards' pictures from the shipped weights: python zoo/pictures.py"""

from pathlib import Path

import keras_pointgraph as kpg
from keras_pointgraph.geometry import generated

ZOO = Path(__file__).parent
OBJECTS = [make(4096) for make in (generated.chair, generated.table, generated.lamp)]
ROOM, STREET = ("ps2net_nyu", generated.room(200_000)), ("ps2net_oakland", generated.street(100_000))


def draw(path: Path, *panels: tuple[str, kpg.PointCloud]) -> None:
    figure, axes = kpg.viz.grid(1, len(panels), size=3.2 if len(panels) > 1 else 5)
    for ax, (preset, cloud) in zip(axes, panels, strict=True):
        kpg.predict(kpg.zoo.load(preset), cloud, progress=False).plot(ax=ax, title=preset)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110, bbox_inches="tight")


if __name__ == "__main__":
    draw(ZOO.parent / "docs/pictures/overview.png", ("pointgraph_shapenet", OBJECTS[0]), ROOM, STREET)
    for name in ("pointgraph_shapenet", "rgcnn_shapenet"):
        draw(ZOO / name / "examples.png", *((name, cloud) for cloud in OBJECTS))
    draw(ZOO / "ps2net_nyu/examples.png", ROOM)
    draw(ZOO / "ps2net_oakland/examples.png", STREET)
