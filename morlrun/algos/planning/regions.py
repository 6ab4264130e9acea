"""A controller for a task that falls apart into regions, with an aim of its own in each.

A region is an end component: states among which a policy can stay for good. The best mixture of
the whole task may draw on several regions, which no one episode can do.
"""

import numpy as np

from morlrun.algos.planning.base_policies import (
    BasePolicies,
    find_base_policies,
    stationary_precision,
    with_staged_end,
)
from morlrun.algos.planning.gpi import Controller, Setpoint, setpoint_of
from morlrun.arrays import AnyArray, BoolArray, FloatArray, IntArray
from morlrun.discounting import discounted_steps
from morlrun.dp.induction import Tick, return_extent
from morlrun.dp.structure import Subtask, end_components
from morlrun.envs.model import TabularTask
from morlrun.welfare.base import Welfare

_MOST_REGIONS = 32
_SAME_ENTRY = 0.01  # of the horizon, and of the largest return


class Regions:
    """Puts each region's own base policies and setpoint in place of those of `whole`."""

    def __init__(
        self, task: TabularTask, welfare: Welfare, whole: Controller, closed: BoolArray, tick: Tick
    ) -> None:
        self._task, self._welfare, self._whole, self._tick = task, welfare, whole, tick
        self.closed = closed
        self._label, self._stays = end_components(task)
        # Where there is no choice and no way out, the whole task's policies say all there is.
        worthwhile = (self._stays.sum(axis=1) > 1) | ~closed
        self._labels: IntArray = np.unique(self._label[worthwhile & (self._label >= 0)])
        self.states: BoolArray = np.isin(self._label, self._labels)
        """`[states]`: in one of the regions."""
        self._solved: dict[int, tuple[FloatArray, BasePolicies, Setpoint]] = {}

    def controller(self, entries: FloatArray) -> Controller:
        """For the likeliest regions, each from its mean entry; see `spread_points`."""
        weights = np.bincount(self._label[self.states], entries[self.states, 0])[self._labels]
        likeliest = np.argsort(-weights, kind="stable")[:_MOST_REGIONS]
        labels = self._labels[likeliest[weights[likeliest] > 0]]
        solved = [self._solve(label, entries) for label in labels]
        whole = self._whole
        count = max(each.gain.shape[-1] for each in (whole.policies, *(p for p, _ in solved)))
        actions, bias, gain = (_widened(part, count, "edge") for part in whole.policies)
        region = whole.setpoint.region.copy()
        for number, (label, (policies, _)) in enumerate(zip(labels, solved, strict=True), start=1):
            states = self._label == label
            own = [_widened(part, count, "edge") for part in policies]
            actions[:, states], bias[:, states], gain[states], region[states] = *own, number
        setpoints = [
            setpoint._replace(shares=_widened(setpoint.shares, count, "constant"))
            for setpoint in (whole.setpoint, *(setpoint for _, setpoint in solved))
        ]
        stacked = (np.concatenate(parts) for parts in zip(*(s[2:] for s in setpoints), strict=True))
        return whole._replace(
            policies=BasePolicies(actions, bias, gain),
            setpoint=Setpoint(whole.setpoint.scale, region, *stacked),
        )

    def _solve(self, label: int, entries: FloatArray) -> tuple[BasePolicies, Setpoint]:
        task, states = self._task, self._label == label
        entry = entries[states, 1:].sum(axis=0) / entries[states, 0].sum()
        near = _SAME_ENTRY * np.append(task.horizon, return_extent(task))
        if label not in self._solved or (np.abs(entry - self._solved[label][0]) > near).any():
            start = int(np.where(states, entries[:, 0], -1).argmax())
            t = min(int(entry[0]), task.horizon - 1)
            region = Subtask(task, self._stays & states[:, None], start, t, entry[1:])
            precision = stationary_precision(region)
            policies, cuts, mixture = find_base_policies(
                region, self._welfare, precision, self._tick
            )
            stages = len(self._whole.policies.bias) - 1
            actions, bias, gain = with_staged_end(region, policies, cuts, stages, self._tick)
            units = (region.reward_scale / region.discount / task.reward_scale)[:, None].astype("f")
            span = region.discount * discounted_steps(task.gamma, region.horizon)
            pace = (mixture.returns - region.shift) / task.reward_scale / span
            setpoint = setpoint_of(task, mixture)._replace(pace=pace[None])
            self._solved[label] = entry, BasePolicies(actions, bias * units, gain * units), setpoint
        return self._solved[label][1:]


def _widened(array: AnyArray, count: int, mode: str) -> AnyArray:
    """A copy for `count` base policies, which are the last axis."""
    padding = [(0, 0)] * (array.ndim - 1) + [(0, count - array.shape[-1])]
    return np.pad(array, padding, mode)  # type: ignore[call-overload,no-any-return]
