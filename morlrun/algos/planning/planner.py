"""Planning on a model. `make_plan` holds the whole method:

1. solve base policies, the optima of weighted sums near the fair trade-off (`base_policies`);
2. tune a controller that chooses among them by the accrued reward (`gpi`);
3. search for a table of better actions, which is kept where it beats the controller.
"""

from typing import Self

import numpy as np

from morlrun.algos.base import Policy
from morlrun.algos.planning.annealing import anneal_plans
from morlrun.algos.planning.base_policies import (
    BasePolicies,
    Mixture,
    affordable_precision,
    find_base_policies,
    policies_of,
)
from morlrun.algos.planning.beam import beam_search, beam_width
from morlrun.algos.planning.gpi import (
    Controller,
    ControllerGains,
    Setpoint,
    act,
    controller_of,
    setpoint_of,
)
from morlrun.algos.planning.open_loop import OpenLoopPlans, replay
from morlrun.algos.planning.simulation import GAINS, Simulator
from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays, prefixed, section
from morlrun.dp.grids import estimate_transitions, grids_down_to
from morlrun.dp.induction import Tick, steps_that_matter
from morlrun.dp.lattice import solve_lattice
from morlrun.dp.table import ActionTable, empty_table
from morlrun.envs.model import TabularTask
from morlrun.optimum.cuts import Cut
from morlrun.welfare.base import Welfare

_MOST_PLANNED_STARTS = 2000
_MOST_PLANNED_STEPS = 4_000_000
_LATTICE_TRANSITIONS = 2_000_000
_SIMULATED_STEPS = 400_000
# The share of the discounted horizon that a search leaves to the controller.
_NEGLECTED_BY_PLANS, _NEGLECTED_BY_LATTICE = 1e-5, 1e-4


def make_plan(
    task: TabularTask, welfare: Welfare, effort: float, rng: np.random.Generator, tick: Tick
) -> "PlannedPolicy":
    policies, cuts, mixture = find_base_policies(task, welfare, tick)
    simulator = Simulator(task, welfare, int(rng.integers(2**63)), tick)
    searched: ActionTable | OpenLoopPlans
    if task.deterministic:
        searched = _search_open_loop(task, welfare, policies, cuts, mixture, effort, rng, tick)
        table, optimal = replay(task, searched)[0], False
    else:
        table, optimal = _search_lattice(task, welfare, effort, tick)
        searched = table
    steps = effort * _SIMULATED_STEPS
    controller = simulator.tuned(
        controller_of(task, policies, setpoint_of(task, mixture), GAINS[0]),
        0 if optimal else steps / 10 if task.deterministic else steps,
    )
    empty = empty_table(task.reward_scale)
    if len(table.keys) and not optimal:
        without = simulator.score(empty, controller, steps)
        searched = empty if without > simulator.score(table, controller, steps) else searched
    return PlannedPolicy(task, controller, searched)


def _search_open_loop(
    task: TabularTask,
    welfare: Welfare,
    policies: BasePolicies,
    cuts: list[Cut],
    mixture: Mixture,
    effort: float,
    rng: np.random.Generator,
    tick: Tick,
) -> OpenLoopPlans:
    """For each of the likeliest starts, the better of the beam's plan and the annealed one."""
    starts = task.starts[np.argsort(-task.start_probability, kind="stable")[:_MOST_PLANNED_STARTS]]
    steps = min(steps_that_matter(task, _NEGLECTED_BY_PLANS), _MOST_PLANNED_STEPS // len(starts))
    beamed, width = None, beam_width(task, len(starts), steps, effort)
    if width:
        beamed, complete = beam_search(task, welfare, policies, cuts, starts, steps, width, tick)
        if complete and len(policies.bias) == task.horizon:
            return beamed
    if len(policies.bias) > 1:
        precision = affordable_precision(task)._replace(stationary=True)
        policies = policies_of(task, np.array([cut.weights for cut in cuts]), precision, tick)
    plans = anneal_plans(task, welfare, policies, mixture, starts, steps, effort, rng, tick)
    if beamed is not None:
        better = welfare.value(replay(task, beamed)[1]) >= welfare.value(replay(task, plans)[1])
        plans.actions[better] = beamed.actions[better]
    return plans


def _search_lattice(
    task: TabularTask, welfare: Welfare, effort: float, tick: Tick
) -> tuple[ActionTable, bool]:
    """The table of the finest grid that fits, if any does, and whether it is proven optimal."""
    steps, cells = steps_that_matter(task, _NEGLECTED_BY_LATTICE), grids_down_to(task, 1.0)
    room = effort * _LATTICE_TRANSITIONS
    fits = estimate_transitions(task, cells, steps, room) <= room
    if fits.any():
        cell = cells[fits.argmax()]
        solution = solve_lattice(task, welfare, cell, steps, 2 * room, tick)
        if solution is not None:
            return solution.lattice.table(), solution.error == 0
    return empty_table(task.reward_scale), False


class PlannedPolicy(Policy):
    """What the search found, and the controller wherever that has no entry."""

    def __init__(
        self, task: TabularTask, controller: Controller, searched: ActionTable | OpenLoopPlans
    ) -> None:
        self._controller, self._searched = controller, searched
        self._table = searched if isinstance(searched, ActionTable) else replay(task, searched)[0]

    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> IntArray:
        return act(self._table, self._controller, observation, accrued, t)

    def arrays(self) -> NamedArrays:
        controller = self._controller
        kind = "table" if isinstance(self._searched, ActionTable) else "open_loop"
        return {
            **prefixed("policies", controller.policies._asdict()),
            **prefixed("setpoint", controller.setpoint._asdict()),
            **prefixed(kind, self._searched._asdict()),
            "gains": np.array(controller.gains),
        }

    @classmethod
    def load(cls, task: TabularTask, arrays: NamedArrays) -> Self:
        controller = controller_of(
            task,
            BasePolicies(**section("policies", arrays)),
            Setpoint(**section("setpoint", arrays)),
            ControllerGains(*arrays["gains"].tolist()),
        )
        if plans := section("open_loop", arrays):
            return cls(task, controller, OpenLoopPlans(**plans))
        return cls(task, controller, ActionTable(**section("table", arrays)))
