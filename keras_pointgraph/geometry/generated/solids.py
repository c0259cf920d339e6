"""Boxes, cones and foliage: each knows its area, draws points on its surface, and knows its inside."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

Vector = Sequence[float] | np.ndarray
Paint = Vector | Callable[[np.ndarray], np.ndarray]  # one colour, or (N, 3) points -> (N, 3) colours
GREY = (0.5, 0.5, 0.5)


class Solid(ABC):
    """A labelled body, described about its own centre and then placed by `rotation` and `centre`."""

    area: float

    def __init__(self, label: int, centre: Vector, half: Vector, paint: Paint) -> None:
        self.label, self.paint = label, paint
        self.centre, self.half, self.rotation = np.array(centre, float), np.array(half, float), np.eye(3)

    @abstractmethod
    def _surface(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]: ...

    @abstractmethod
    def _inside(self, local: np.ndarray) -> np.ndarray: ...

    def surface(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points spread by area, and their outward normals."""
        points, normals = self._surface(count, rng)
        return points @ self.rotation.T + self.centre, normals @ self.rotation.T

    def contains(self, points: np.ndarray) -> np.ndarray:
        return self._inside((points - self.centre) @ self.rotation)

    def bounds(self) -> np.ndarray:
        reach = np.abs(self.rotation) @ self.half
        return np.array([self.centre - reach, self.centre + reach])


class Box(Solid):
    """The box between two corners. With `face`, such as "+z", that is the only side with points."""

    def __init__(self, label: int, low: Vector, high: Vector, paint: Paint = GREY, face: str | None = None) -> None:
        super().__init__(label, np.add(low, high) / 2, np.abs(np.subtract(high, low)) / 2, paint)
        self.face_areas = np.tile(4 * self.half.prod() / self.half, 2)
        if face:
            self.face_areas *= np.array(["+x", "+y", "+z", "-x", "-y", "-z"]) == face
        self.area = self.face_areas.sum()

    def _surface(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        normals = np.repeat(np.vstack([np.eye(3), -np.eye(3)]), rng.multinomial(count, self.face_areas / self.area), 0)
        return np.where(normals, normals, rng.uniform(-1, 1, (count, 3))) * self.half, normals

    def _inside(self, local: np.ndarray) -> np.ndarray:
        return (np.abs(local) < self.half).all(axis=1)


class Cone(Solid):
    """A cylinder from `start` to `end`, tapered if `radius` is a pair. A hollow one has no ends and no inside."""

    def __init__(
        self,
        label: int,
        start: Vector,
        end: Vector,
        radius: float | tuple[float, float],
        paint: Paint = GREY,
        hollow: bool = False,
    ) -> None:
        self.radii, self.hollow = np.broadcast_to(radius, 2), hollow
        axis = np.subtract(end, start)
        length, widest = float(np.linalg.norm(axis)), self.radii.max()
        super().__init__(label, np.add(start, end) / 2, (widest, widest, length / 2), paint)
        self.rotation = Rotation.align_vectors([axis], [[0, 0, 1]])[0].as_matrix()
        side = self.radii.sum() * np.hypot(length, np.ptp(self.radii))
        self.face_areas = np.pi * np.array([side, *(self.radii**2 * (not hollow))])
        self.area = self.face_areas.sum()

    def _surface(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        (first, last), half = self.radii, self.half[2]
        face = rng.choice([0, -1, 1], count, p=self.face_areas / self.area)  # the side, the start, the end
        angle, share = rng.uniform(0, 2 * np.pi, count), rng.random(count)
        ring = np.sqrt(first**2 + share * (last**2 - first**2))  # a ring's share of the side grows with its radius
        along = share * (first + last) / (first + ring)  # = (ring - first) / (last - first), and safe for a cylinder
        radius = np.where(face, np.sqrt(share) * np.where(face < 0, first, last), ring)
        around = np.column_stack([np.cos(angle), np.sin(angle)])
        points = np.column_stack([around * radius[:, None], half * np.where(face, face, 2 * along - 1)])
        normals = np.column_stack([around * (face == 0)[:, None], np.where(face, face, (first - last) / (2 * half))])
        return points, normals / np.linalg.norm(normals, axis=1, keepdims=True)

    def _inside(self, local: np.ndarray) -> np.ndarray:
        along = local[:, 2] / self.half[2]
        within = np.hypot(local[:, 0], local[:, 1]) < np.interp(along, [-1, 1], self.radii)
        return within & (np.abs(along) < 1) & (not self.hollow)


class Foliage(Solid):
    """A ball of leaves: points lie at random depths near its surface, face any way, and hide nothing."""

    def __init__(self, label: int, centre: Vector, radius: float, paint: Paint = GREY) -> None:
        super().__init__(label, centre, [radius] * 3, paint)
        self.area = 4 * np.pi * radius**2

    def _surface(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        directions = rng.normal(size=(count, 3))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return directions * self.half * rng.uniform(0.6, 1, (count, 1)), rng.permutation(directions)

    def _inside(self, local: np.ndarray) -> np.ndarray:
        return np.zeros(len(local), bool)


def placed(solids: Iterable[Solid], shift: Vector, degrees: float = 0.0, axis: str = "z") -> list[Solid]:
    """Turn the solids about an axis through the origin and then shift them, in place."""
    solids = list(solids)
    turn = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    for solid in solids:
        solid.centre, solid.rotation = turn @ solid.centre + shift, turn @ solid.rotation
    return solids
