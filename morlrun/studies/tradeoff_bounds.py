"""The bounds that `tradeoff` gathers, and the shares that they prove."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from morlrun.arrays import FloatArray, NamedArrays
from morlrun.config.job import Job
from morlrun.envs.model import TabularTask
from morlrun.optimum import power_means
from morlrun.optimum.power_means import POWERS, Served
from morlrun.optimum.relaxation import relax
from morlrun.store.run_folder import TrialKey
from morlrun.studies.study import Study, with_settings

_FURTHER_BOUNDS = 24
_RELAXING_WORK = 1_000_000_000  # any weights give a true cut, so rough ones will do


class Ceiling:
    """What no policy passes on a job's task, for every p. Where each seed has a task of its own,
    it is the mean over those.
    """

    def __init__(self, study: Study, job: Job) -> None:
        self._study, self._job = study, job
        self._tick = partial(study.tick, "proving the shares of the bound")
        self._keys = job.trial_keys[: None if job.env.seeded else 1]
        self._optima = {
            key: found["curve"]
            for key in self._keys
            if (found := study.remembered(f"{job.run}-{key}-optima", partial(self._exact, key)))
        }
        self._bounds: dict[TrialKey, dict[int, NamedArrays]] = {
            key: {} for key in self._keys if key not in self._optima
        }
        self._bounded: list[int] = []

    def _task(self, key: TrialKey) -> TabularTask:
        task = self._study.tasks.task(self._job, key)
        assert isinstance(task, TabularTask)
        return task

    def _exact(self, key: TrialKey) -> NamedArrays:
        curve = power_means.optimum_curve(self._task(key), self._tick)
        return {} if curve is None else {"curve": curve}

    def add_bound(self, place: int) -> None:
        job = with_settings(self._job, "welfare", p=float(POWERS[place]))
        self._bounded.append(place)
        for key, bounds in self._bounds.items():
            name = f"{job.run}-{key}-bound"
            bounds[place] = self._study.remembered(name, partial(self._solve, job, key))

    def _solve(self, job: Job, key: TrialKey) -> NamedArrays:
        task, bound = self._task(key), self._study.tasks.bound(job, key, self._tick)
        if bound is None:
            return {"bound": np.array([np.inf])}
        weights = relax(task, job.welfare, self._tick, _RELAXING_WORK).cut.weights
        cut = power_means.cut(task, weights)
        return {"bound": np.array([bound.value])} | ({} if cut is None else {"cut": cut})

    def curve(self) -> FloatArray | None:
        curves = list(self._optima.values())
        for known in self._bounds.values():
            bounds = {place: float(found["bound"][0]) for place, found in known.items()}
            cuts = {place: found["cut"] for place, found in known.items() if "cut" in found}
            curves.append(power_means.ceiling_curve(bounds, cuts))
        return np.mean(curves, axis=0) if np.isfinite(curves).all() else None

    def worst_shares(
        self, policies: Sequence[tuple[FloatArray, Served]], slack: float
    ) -> list[float] | None:
        """For each score and its range, after further bounds where they gain over `slack`."""
        most = len(self._bounded) + (_FURTHER_BOUNDS if self._bounds else 0)
        while (curve := self.curve()) is not None:
            shares = [
                float(power_means.proven_shares(score, curve, served).min())
                for score, served in policies
            ]
            places = [
                place
                for score, served in (policies[at] for at in np.argsort(shares, kind="stable"))
                for place in power_means.place_to_bound(score, curve, served, self._bounded, slack)
            ]
            if not places or len(self._bounded) >= most:
                return shares
            self.add_bound(places[0])
        return None
