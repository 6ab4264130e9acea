"""Sea otters, and the abalone that they eat (Chadès, Curtis and Martin, 2012).

The state is the abalone per square metre in ten age classes, then the number of otters.
"""

from typing import ClassVar

import numpy as np

from morlrun.arrays import FloatArray
from morlrun.envs.simulator import Simulator

NOTHING, INTRODUCE, ENFORCE, CULL, HALF_AND_HALF = range(5)
POACHING_FACTOR = (1.0, 0.0, 0.0, 1.0, 0.5)
AGES = OTTERS = 10  # the number of age classes, and so the otters' place in the state

HABITATS = np.array([64.78, 109.47, 90.10, 31.35]) * 1e6  # square metres
AREA = HABITATS.sum()
CAPACITY = np.average(3.34 * np.arange(1, 5) / 4, weights=HABITATS)
GROWTH = np.average(np.linspace(1.05, 1.6, 4), weights=HABITATS)
SURVIVAL = 0.818
EGGS = np.array([0.136, 0.26, 0.38, 0.491, 0.593, 0.683, 0.745, 0.795, 0.835, 1.166])
FEMALE_SHARE, YOUNG_SURVIVAL = 0.5, 0.857
SURVEYED = np.array([0.047, 0.056, 0.040, 0.023, 0.018, 0.007, 0.011, 0.003, 0, 0.025])
SETTLING_YEARS, SETTLING_CAPACITY = 50, 0.23

OTTER_GROWTH, OTTER_CAPACITY, INTRODUCED, FEWEST_OTTERS = 0.191, 4073.0, 100.0, 10.0
SPILL_CHANCE, SPILL_LEAST, SPILL_MOST = 0.1, 0.23, 0.42
CULLED_TO = 0.6 * OTTER_CAPACITY
APPETITE = 365 * 18 / (2 * CAPACITY / 3) / AREA  # the share of abalone that an otter eats a year
POACHED_LOW, POACHED_MEDIUM, POACHED_HIGH, BAN_NOISE = 0.1, 0.17, 0.23, 0.01
TOO_SPARSE, POACHED_WHEN_SPARSE = 0.01, 0.01


def _leslie_matrix() -> FloatArray:
    """A year's births and ageing, scaled to a top eigenvalue of 1."""
    matrix = np.diag(np.full(AGES - 1, SURVIVAL), -1)
    matrix[0], matrix[-1, -1] = EGGS * FEMALE_SHARE * YOUNG_SURVIVAL, SURVIVAL
    return np.asarray(matrix / np.linalg.eigvals(matrix).real.max())


def _settled(density: FloatArray) -> FloatArray:
    for _ in range(SETTLING_YEARS):
        density = LESLIE @ density * GROWTH / (1 + (GROWTH - 1) * density.sum() / SETTLING_CAPACITY)
    return density


LESLIE = _leslie_matrix()
FIRST_STATE = np.append(_settled(SURVEYED), 0.0)


class Species(Simulator):
    """Protect two species, one of which eats the other.

    Actions: nothing, introduce otters, enforce the ban on poaching, cull otters, half of both.
    """

    objectives: ClassVar[tuple[str, ...]] = ("otters", "abalone")
    actions: ClassVar[int] = len(POACHING_FACTOR)

    @staticmethod
    def reset(rng: np.random.Generator) -> FloatArray:
        return FIRST_STATE.copy()

    @staticmethod
    def step(
        state: FloatArray, action: int, rng: np.random.Generator
    ) -> tuple[tuple[float, float], bool]:
        abalone, otters = state[:AGES], INTRODUCED if action == INTRODUCE else state[OTTERS]

        growth, born = GROWTH / (1 + (GROWTH - 1) * abalone.sum() / CAPACITY), 0.0
        for age in range(AGES):
            born += LESLIE[0, age] * abalone[age]
        abalone[AGES - 2] += abalone[AGES - 1]  # The last class also keeps its own survivors.
        for age in range(AGES - 1, 0, -1):
            abalone[age] = growth * LESLIE[age, age - 1] * abalone[age - 1]
        abalone[0] = growth * born

        otters *= np.exp(OTTER_GROWTH * (1 - otters / OTTER_CAPACITY))
        if rng.random() < SPILL_CHANCE:
            otters *= 1 - (SPILL_LEAST + (SPILL_MOST - SPILL_LEAST) * rng.random())
            otters *= otters >= FEWEST_OTTERS
        if action in (CULL, HALF_AND_HALF):
            otters -= max(otters - CULLED_TO, 0.0) / (1 if action == CULL else 2)

        eaten = APPETITE * otters * abalone.sum() / AGES
        for age in range(AGES):
            abalone[age] = max(abalone[age] - eaten, 0.0)

        factor, bad_year = POACHING_FACTOR[action], rng.random() < 0.5
        poached = POACHED_LOW + factor * (
            (POACHED_HIGH if bad_year else POACHED_MEDIUM) - POACHED_LOW
        )
        if factor == 0:
            poached += BAN_NOISE if bad_year else -BAN_NOISE
        if abalone.sum() < TOO_SPARSE:
            poached = POACHED_WHEN_SPARSE
        for age in range(AGES):
            abalone[age] *= 1 - poached
        state[OTTERS] = otters
        return (otters / OTTER_CAPACITY, float(abalone.sum())), False
