"""Joins two-ports through a linear network, and carries their errors to its ends.

The wiring is the S-matrix of everything but the N stages. Its ports are the design's input and output (e), then each
stage's input and output (i). With the stages' S on the diagonal of B, the waves that enter them are

    a = (1 - W_ii B)^-1 W_ie,    and the whole has    S = W_ee + W_ei B a

This is the connection of subnetworks in Monaco and Tiberio, IEEE Trans. MTT 22, 249 (1974).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pabehav.dataset import Array

ERROR_ORDERS = 3  # two reflections that face each other matter only together


def chain_wiring(stages: int) -> Array:
    """(2 + 2N, 2 + 2N): plain lines from the input through each stage to the output."""
    wiring = np.zeros((2 * stages + 2, 2 * stages + 2))
    along = [0, *range(2, 2 * stages + 2), 1]
    wiring[along[::2], along[1::2]] = 1
    return wiring + wiring.T


def mismatch(reflection: ArrayLike) -> Array:
    """S (..., 2, 2) of a lossless two-port that turns 50 ohm into this reflection."""
    load = np.asarray(reflection)
    through = np.sqrt(1 - abs(load) ** 2)
    return np.moveaxis(np.array([[load, through], [through, -np.conj(load)]]), (0, 1), (-2, -1))


def into_load(wiring: Array, load: Array) -> Array:
    """The wiring with that two-port at its output, so that S21 is the transducer gain into the load."""
    through, loop = np.sqrt(1 - abs(load) ** 2), 1 / (1 - load * wiring[..., 1, 1])
    loaded = wiring + wiring[..., :, 1, None] * (load * loop)[..., None, None] * wiring[..., None, 1, :]
    loaded[..., 1, :] = (through * loop)[..., None] * wiring[..., 1, :]
    loaded[..., :, 1] = (through * loop)[..., None] * wiring[..., :, 1]
    loaded[..., 1, 1] = through**2 * loop * wiring[..., 1, 1] - load.conj()
    return loaded


def cascade(first: Array, second: Array) -> Array:
    """S (..., 2, 2) of two two-ports in a row. A wave between them comes round 1 / (1 - A22 B11) times."""
    (a11, a12), (a21, a22) = np.moveaxis(first, (-2, -1), (0, 1))
    (b11, b12), (b21, b22) = np.moveaxis(second, (-2, -1), (0, 1))
    loop = 1 / (1 - a22 * b11)
    rows = [[a11 + a12 * b11 * a21 * loop, a12 * b12 * loop], [b21 * a21 * loop, b22 + b21 * a22 * b12 * loop]]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


@dataclass(frozen=True, eq=False)
class Interconnection:
    wiring: Array  # (..., 2 + 2N, 2 + 2N)
    stages: Sequence[Array]  # N of (..., 2, 2)

    @cached_property
    def s(self) -> Array:
        return self.wiring[..., :2, :2] + self.wiring[..., :2, 2:] @ self.outgoing

    @cached_property
    def incident(self) -> Array:
        """(..., 2N, 2): the waves into the stages, for a wave into either end of the design."""
        return self._loop @ self.wiring[..., 2:, :2]

    @cached_property
    def outgoing(self) -> Array:
        return self._inner @ self.incident

    def loads(self) -> Array:
        """(..., N): the reflection that each stage's output sees while the design's input is driven."""
        leaving = self.outgoing[..., 1::2, 0]
        return self.incident[..., 1::2, 0] / np.where(leaving == 0, np.inf, leaving)

    def load_errors(self, errors: Sequence[Array]) -> Array:
        """(..., N): how far the size of each load can move with these errors of the stages."""
        moved = abs(self.returned) @ _on_diagonal(errors) @ abs(self.incident)
        return moved[..., 1::2, 0] / np.maximum(abs(self.outgoing[..., 1::2, 0]), 1e-30)

    def sources(self) -> Array:
        """(..., N): the reflection that each stage's input sees."""
        returned, s11 = (np.diagonal(matrix, 0, -2, -1)[..., ::2] for matrix in (self.returned, self._inner))
        return returned / (1 + returned * s11)

    def error(self, errors: Sequence[Array]) -> Array:
        """(..., 2, 2): how far S can move if each entry of each stage is off by its error, in the worst phase."""
        sizes = _on_diagonal(errors)
        waves = abs(self.incident)
        for _ in range(ERROR_ORDERS - 1):
            waves = abs(self.incident) + abs(self.returned) @ sizes @ waves
        return abs(self.outward) @ sizes @ waves

    def turning_error(self, turns: Sequence[Array]) -> Array:
        """(..., 2, 2): how far |S| can move if each entry only turns, by an angle with the chord given in `turns`.

        The path through that entry turns against all other paths, so the smaller of the two sets the change.
        """
        error = np.zeros(self.s.shape)
        for index, (stage, chord) in enumerate(zip(self.stages, turns, strict=True)):
            for row, column in np.ndindex(2, 2) if chord.any() else ():
                route = self.outward[..., :, 2 * index + row, None] * self.incident[..., None, 2 * index + column, :]
                path = route * stage[..., row, column, None, None]
                error += chord[..., row, column, None, None] * np.minimum(abs(path), abs(self.s - path))
        return error

    @cached_property
    def _inner(self) -> Array:
        return _on_diagonal(self.stages)

    @cached_property
    def _loop(self) -> Array:
        return np.linalg.inv(np.eye(2 * len(self.stages)) - self.wiring[..., 2:, 2:] @ self._inner)

    @cached_property
    def returned(self) -> Array:
        """The waves into the stages, for a wave added to what leaves each."""
        return self._loop @ self.wiring[..., 2:, 2:]

    @cached_property
    def outward(self) -> Array:
        """The waves out of the design's ends, likewise."""
        return self.wiring[..., :2, 2:] @ (np.eye(2 * len(self.stages)) + self._inner @ self.returned)


def _on_diagonal(blocks: Sequence[Array]) -> Array:
    shape = np.broadcast_shapes(*(block.shape[:-2] for block in blocks))
    matrix = np.zeros((*shape, 2 * len(blocks), 2 * len(blocks)), np.result_type(*blocks))
    for index, block in enumerate(blocks):
        matrix[..., 2 * index : 2 * index + 2, 2 * index : 2 * index + 2] = block
    return matrix
