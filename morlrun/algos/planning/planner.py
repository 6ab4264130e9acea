"""Planning on a model. `Planner.plan` holds the whole method:

1. solve base policies, the optima of weighted sums near the fair trade-off (`base_policies`);
2. tune a controller that chooses among them by the accrued reward (`gpi`);
3. search for better actions, with whichever method suits the task, and keep the best strategy.
"""

from typing import Self

import numpy as np

from morlrun.algos.base import Policy
from morlrun.algos.planning.annealing import anneal_plans
from morlrun.algos.planning.base_policies import (
    BasePolicies,
    affordable_precision,
    find_base_policies,
    policies_of,
    stationary_precision,
    with_staged_end,
)
from morlrun.algos.planning.beam import beam_search, beam_width
from morlrun.algos.planning.forecasts import Forecasts, Ranking
from morlrun.algos.planning.gpi import (
    Controller,
    ControllerGains,
    Setpoint,
    controller_of,
    setpoint_of,
)
from morlrun.algos.planning.open_loop import OpenLoopPlans, replay
from morlrun.algos.planning.point_based import fits_alone, forecast
from morlrun.algos.planning.regions import Regions
from morlrun.algos.planning.simulation import GAINS, Simulator, Strategy, choose_actions
from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray, NamedArrays, prefixed, section
from morlrun.dp.grids import finest_grid
from morlrun.dp.induction import Tick, steps_that_matter
from morlrun.dp.lattice import solve_exactly, solve_lattice
from morlrun.dp.structure import components
from morlrun.dp.table import ActionTable, empty_table
from morlrun.envs.model import TabularTask
from morlrun.welfare.base import Welfare

# The work of each search at an effort of 1.
_MOST_PLANNED_STARTS, _MOST_PLANNED_STEPS = 2000, 4_000_000
_EXACT_TRANSITIONS, _GRID_TRANSITIONS = 30_000_000, 10_000_000
_SIMULATED_STEPS = 400_000
_LEAST_EPISODES, _MOST_SIMULATED_STEPS = 128, 4_000_000  # where one gamble can decide an episode

_NEAR = 0.005  # a strategy this close to the most that can be hoped for ends the search
_ROOM_WHEN_NEAR = 0.02  # of the exact search
_STORED_VALUES = 500_000  # of base policies, unless more stages do better
_MOST_END_STAGES = 100
# The share of the discounted horizon that a search leaves to the controller.
_NEGLECTED_BY_PLANS, _NEGLECTED_BY_GRID = 1e-5, 1e-4


class Planner:
    def __init__(
        self,
        task: TabularTask,
        welfare: Welfare,
        effort: float,
        rng: np.random.Generator,
        tick: Tick,
    ) -> None:
        self._task, self._welfare, self._effort = task, welfare, effort
        self._rng, self._tick, self._steps = rng, tick, effort * _SIMULATED_STEPS
        self._parts, self._no_table = components(task), empty_table(task.reward_scale)
        found = find_base_policies(task, welfare, affordable_precision(task), tick)
        self._policies, self._cuts, self._mixture = found
        self._simulator = Simulator(task, welfare, int(rng.integers(2**63)), tick)

    def plan(self) -> "PlannedPolicy":
        task, simulator, steps = self._task, self._simulator, self._steps
        # Only a concave welfare is at most that of the best mixture.
        ceiling = (
            float(self._welfare.value(self._mixture.returns)) if self._welfare.concave else np.inf
        )
        plans, table, is_enough = None, None, False
        if task.deterministic:
            plans, optimal = self._open_loop()
            table, returns = replay(task, plans)
            if optimal:
                return self._with_spare_controller(table, plans)
            covers = plans.actions.shape == (
                len(task.starts),
                steps_that_matter(task, _NEGLECTED_BY_PLANS),
            )
            chance = np.sort(task.start_probability)[::-1]
            is_enough = covers and _is_near(float(chance @ self._welfare.value(returns)), ceiling)
        if exact := self._exact(_ROOM_WHEN_NEAR if is_enough else 1.0):
            return self._with_spare_controller(exact, None)
        if table and is_enough:
            return self._with_spare_controller(table, plans)

        best = self._feedback()
        scores = simulator.scores(best, steps)
        if not table and not _is_near(float(scores.mean()), ceiling):
            table = self._grid()
        if table:
            searched = best._replace(table=table)
            if (tried := simulator.scores(searched, steps)).mean() >= scores.mean():
                best, scores = searched, tried
        if not self._welfare.is_linear:
            best = self._point_based(best, float(scores.mean()), ceiling)
        return PlannedPolicy(best, plans if best.table is table else None)

    def _with_spare_controller(
        self, table: ActionTable, plans: OpenLoopPlans | None
    ) -> "PlannedPolicy":
        """A table that covers every episode. The controller is only for histories of another
        policy's making, so it keeps no more base policies than are cheap to store.
        """
        controller = self._controller(self._compact())
        policies, setpoint = controller.policies, controller.setpoint
        count = max(_STORED_VALUES // policies.bias[..., 0].size, 1)
        kept = np.sort(np.argsort(-self._mixture.shares, kind="stable")[:count])
        controller = controller._replace(
            policies=BasePolicies._make(part.take(kept, axis=-1) for part in policies),
            setpoint=setpoint._replace(shares=setpoint.shares.take(kept, axis=-1)),
        )
        return PlannedPolicy(Strategy(controller, table), plans)

    def _controller(self, policies: BasePolicies) -> Controller:
        return controller_of(self._task, policies, setpoint_of(self._task, self._mixture), GAINS[0])

    def _stationary(self) -> BasePolicies:
        if len(self._policies.bias) == 1:
            return self._policies
        weights = np.array([cut.weights for cut in self._cuts])
        return policies_of(self._task, weights, stationary_precision(self._task), self._tick)

    def _with_staged_end(self) -> BasePolicies:
        stages = min(
            _STORED_VALUES // self._policies.gain.size, _MOST_END_STAGES, self._task.horizon
        )
        return with_staged_end(self._task, self._stationary(), self._cuts, stages, self._tick)

    def _compact(self) -> BasePolicies:
        """The base policies in a size that is fit to store."""
        policies = self._policies
        is_small = len(policies.bias) == 1 or policies.bias.size <= _STORED_VALUES
        return policies if is_small else self._with_staged_end()

    def _feedback(self) -> Strategy:
        """The controller alone, tuned. On a deterministic task it is only a fallback."""
        simulator, steps = self._simulator, self._steps
        full = Strategy(self._controller(self._policies), self._no_table)
        full = simulator.tuned(full, steps / 10 if self._task.deterministic else steps)
        if (policies := self._compact()) is self._policies:
            return full
        compact = full._replace(controller=full.controller._replace(policies=policies))
        scores = (simulator.scores(strategy, steps) for strategy in (full, compact))
        return full if simulator.clearly_beats(*scores) else compact

    def _open_loop(self) -> tuple[OpenLoopPlans, bool]:
        """For each of the likeliest starts, the better of the beam's plan and the annealed one.

        Also whether they are known to be optimal.
        """
        task, welfare, tick = self._task, self._welfare, self._tick
        likeliest = np.argsort(-task.start_probability, kind="stable")[:_MOST_PLANNED_STARTS]
        starts, policies = task.starts[likeliest], self._policies
        steps = min(
            steps_that_matter(task, _NEGLECTED_BY_PLANS), _MOST_PLANNED_STEPS // len(starts)
        )
        beamed, width = None, beam_width(task, len(starts), steps, self._effort)
        if width:
            beamed, complete = beam_search(
                task, welfare, policies, self._cuts, starts, steps, width, tick
            )
            if complete and len(policies.bias) == task.horizon:
                return beamed, welfare.concave and len(starts) == len(task.starts)
        plans = anneal_plans(
            task,
            welfare,
            self._stationary(),
            self._mixture,
            starts,
            steps,
            self._effort,
            self._rng,
            tick,
        )
        if beamed is not None:
            better = welfare.value(replay(task, beamed)[1]) >= welfare.value(replay(task, plans)[1])
            plans.actions[better] = beamed.actions[better]
        return plans, False

    def _exact(self, share: float) -> ActionTable | None:
        room = share * self._effort * _EXACT_TRANSITIONS
        solution = solve_exactly(self._task, self._welfare, self._parts, room, self._tick)
        return solution.lattice.table() if solution else None

    def _grid(self) -> ActionTable | None:
        """The table of the finest grid that fits, if any does."""
        task, room = self._task, self._effort * _GRID_TRANSITIONS
        steps = steps_that_matter(task, _NEGLECTED_BY_GRID)
        if (cell := finest_grid(task, 1.0, steps, room)) is None:
            return None
        solution = solve_lattice(task, self._welfare, cell, steps, 2 * room, self._tick)
        return solution.lattice.table() if solution else None

    def _point_based(self, best: Strategy, score: float, ceiling: float) -> Strategy:
        """The best of `best`, forecasts that end in each region's controller, and forecasts alone.

        The controller earns nearly its mean return in a long stay, but not in a short one, nor
        where the way between its policies is slow.
        """
        task, simulator = self._task, self._simulator
        steps = min(max(self._steps, _LEAST_EPISODES * task.horizon), _MOST_SIMULATED_STEPS)
        splits = self._parts.n_endings > 1 or not self._parts.closed[task.starts].all()
        if splits and not (task.deterministic and _is_near(score, ceiling)):
            whole = self._controller(self._with_staged_end())
            regions = Regions(task, self._welfare, whole, self._parts.closed, self._tick)
            regional, promised = self._forecast(regions)
            regional = simulator.tuned(regional, steps) if regions.states.any() else regional
            old, new = simulator.scores(best, steps), simulator.scores(regional, steps)
            best, scores = (best, old) if simulator.clearly_beats(old, new) else (regional, new)
            score, ceiling = float(scores.mean()), min(ceiling, promised)
        if _is_near(score, ceiling) or not fits_alone(task, self._parts, self._effort):
            return best
        alone, _ = self._forecast(best.controller)
        if simulator.clearly_beats(*(simulator.scores(s, steps) for s in (alone, best))):
            return alone
        return best

    def _forecast(self, helper: Regions | Controller) -> tuple[Strategy, float]:
        task, effort = self._task, self._effort
        found = forecast(task, self._welfare, self._mixture, helper, effort, self._rng, self._tick)
        return Strategy(
            found.controller, self._no_table, found.forecasts, found.ranking
        ), found.promised


def _is_near(score: float, ceiling: float) -> bool:
    return score >= ceiling - _NEAR * abs(ceiling)


class PlannedPolicy(Policy):
    """A strategy. Open-loop `plans` are stored in place of the table that they make."""

    def __init__(self, strategy: Strategy, plans: OpenLoopPlans | None) -> None:
        self._strategy, self._plans = strategy, plans

    def act(
        self,
        observation: AnyArray,
        accrued: FloatArray,
        t: int,
        mask: BoolArray,
        rng: np.random.Generator,
    ) -> IntArray:
        return choose_actions(*self._strategy, observation, accrued, t)

    def arrays(self) -> NamedArrays:
        controller, table, forecasts, ranking = self._strategy
        arrays = {
            **prefixed("policies", controller.policies._asdict()),
            **prefixed("setpoint", controller.setpoint._asdict()),
            **prefixed("open_loop" if self._plans else "table", (self._plans or table)._asdict()),
            "gains": np.array(controller.gains),
        }
        if forecasts and ranking:
            arrays |= prefixed("forecasts", forecasts._asdict())
            arrays["ranking"] = np.append(ranking.trace, ranking.size)
        return arrays

    @classmethod
    def load(cls, task: TabularTask, welfare: Welfare, arrays: NamedArrays) -> Self:
        controller = controller_of(
            task,
            BasePolicies(**section("policies", arrays)),
            Setpoint(**section("setpoint", arrays)),
            ControllerGains(*arrays["gains"].tolist()),
        )
        if stored := section("open_loop", arrays):
            plans = OpenLoopPlans(**stored)
            return cls(Strategy(controller, replay(task, plans)[0]), plans)
        strategy = Strategy(controller, ActionTable(**section("table", arrays)))
        if stored := section("forecasts", arrays):
            ranking = Ranking(
                welfare.compiled(), float(arrays["ranking"][0]), arrays["ranking"][1:]
            )
            strategy = strategy._replace(forecasts=Forecasts(**stored), ranking=ranking)
        return cls(strategy, None)
