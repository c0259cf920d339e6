import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph.datasets.feed import Feed
from keras_pointgraph.geometry import generated, room_edits
from keras_pointgraph.geometry.surface import Surface, turn_up
from tests import helpers

NAMES = generated.ROOM_CLASSES
CEILING, FLOOR, PICTURE, TABLE, WALL = map(NAMES.index, ("ceiling", "floor", "picture", "table", "wall"))
ROOM = generated.room(30_000)


def room(up="z"):
    spec = kpg.InputSpec("scene", NAMES, channels=("colors",), up=up)
    return Surface(turn_up(ROOM.points, "z", up), ROOM.colors.copy(), ROOM.labels.copy()), spec


@pytest.mark.parametrize("up", "yz")
def test_a_picture_becomes_wall_and_a_table_does_not(up):
    surface, spec = room(up)
    results = [room_edits.bare_walls(surface, spec, ["picture", "table"], np.random.default_rng(s)) for s in range(6)]
    colored = [result for result in results if np.ptp(result.features)]
    assert 0 < len(colored) < len(results)
    bare, pictures = colored[0], ROOM.labels == PICTURE
    assert (bare.labels[pictures] == WALL).all() and (bare.labels[ROOM.labels == TABLE] == TABLE).mean() > 0.95
    assert set(map(tuple, bare.features[pictures])) <= set(map(tuple, ROOM.colors[ROOM.labels == WALL]))
    assert (surface.labels == ROOM.labels).all() and (surface.features == ROOM.colors).all()


@pytest.mark.parametrize("up", "yz")
def test_a_view_gains_a_ceiling_above_it_and_floor_at_its_floors_level(up):
    surface, spec = room(up)
    view = surface[ROOM.points[:, 2] < 1.8]
    added = room_edits.closed_room(view, spec, np.random.default_rng(0))[len(view) :]
    heights = turn_up(added.points, up, "z")[:, 2]
    assert set(added.labels) == {FLOOR, CEILING}
    assert np.abs(heights[added.labels == FLOOR]).max() < 0.06 and heights[added.labels == CEILING].min() > 2.1


def test_a_view_without_walls_or_floor_gains_neither():
    surface, spec = room()
    view, rng = surface[ROOM.labels == TABLE], np.random.default_rng(0)
    edited = room_edits.closed_room(room_edits.bare_walls(view, spec, ["table"], rng), spec, rng)
    assert set(edited.labels) == {TABLE, CEILING}


def feed(clouds, classes, **options):
    spec = {"class_names": classes, "sample_points": 256, "voxel": 0.2}
    model = kpg.models.PS2Net(len(classes), 3, **helpers.TINY_PS2NET, spec=spec)
    return Feed(kpg.datasets.from_arrays(clouds, classes=classes, validation=0), "train", model, 2, **options)


def test_a_feed_edits_rooms_only_when_asked(monkeypatch):
    monkeypatch.setattr("keras_pointgraph.datasets.feed.BARE_SHARE", 1.0)
    low = ROOM.points[:, 2] < 2.3
    views = [kpg.PointCloud(ROOM.points[low], ROOM.colors[low], labels=ROOM.labels[low])] * 2

    def seen(**options):
        return {PICTURE, CEILING} & set(np.ravel([batch[1] for batch in feed(views, NAMES, **options).batches()]))

    assert seen() == {PICTURE}
    assert seen(wall_hangings=["picture"], closed_share=1.0) == {CEILING}


@pytest.mark.parametrize("options", [{"wall_hangings": ["pole"]}, {"closed_share": 0.5}])
def test_edits_are_refused_for_a_street(options):
    with pytest.raises(kpg.InputError, match="has no class"):
        feed([generated.street(3000)], generated.STREET_CLASSES, **options)
