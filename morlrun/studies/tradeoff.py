"""`morlrun tradeoff`: a few policies that serve every p-mean, from the total to the minimum."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from morlrun.algos.rollout import returns_of
from morlrun.arrays import FloatArray, NamedArrays
from morlrun.config.catalog import Catalog
from morlrun.config.job import Job
from morlrun.envs.logged_task import LoggedTask
from morlrun.envs.model import TabularTask
from morlrun.optimum import power_means
from morlrun.optimum.portfolio import FIRST_PLACES, Cover, PortfolioSearch, gini
from morlrun.optimum.power_means import POWERS, Served
from morlrun.optimum.relaxation import relax
from morlrun.protocols.rollouts import Rollouts
from morlrun.report.rows import Row
from morlrun.report.tradeoff import Portfolio, tradeoff_picture, tradeoff_table
from morlrun.runner.agents import load_agent
from morlrun.runner.listener import ProgressListener
from morlrun.settings import Settings
from morlrun.store.run_folder import TrialKey
from morlrun.streams import Stream, random_stream
from morlrun.studies.study import Findings, WelfareStudy, mean_return, own_settings, with_settings

_MODEL_STEPS, _MODEL_EPISODES = 400_000, (32, 10_000)
_OTHER_EPISODES = 100
_FURTHER_BOUNDS = 24
_CUT_WORK = 1_000_000_000  # any weights give a true cut, so rough ones will do


class TradeoffSettings(Settings):
    tolerance: Annotated[float, Field(ge=1e-4, lt=1)] = 0.01
    policies: Annotated[int, Field(ge=1, le=100)] = 8
    trials: Annotated[int, Field(ge=len(FIRST_PLACES), le=200)] = 40


class _Trained(NamedTuple):
    job: Job
    p: float
    score: FloatArray  # [places], less its sampling error


def tradeoff(catalog: Catalog, arguments: Sequence[str], listener: ProgressListener) -> Findings:
    settings, arguments = own_settings("tradeoff", TradeoffSettings, arguments)
    study = WelfareStudy("tradeoff", catalog, arguments, listener, chosen=("p", "welfare.p"))
    job = study.job("welfare=p_mean", "welfare.p=0")
    study.check(job)
    portfolios = [_Search(study, job, case, settings).portfolio() for case in range(len(job.cases))]
    rows = [row for each in portfolios for row in each.rows]
    picture = tradeoff_picture(portfolios, job.labels())
    return study.finish(rows, list(map(tradeoff_table, portfolios)), picture)


class _Search:
    """One case's policies, in the order of their training, and the bounds that are known."""

    def __init__(
        self, study: WelfareStudy, job: Job, case: int, settings: TradeoffSettings
    ) -> None:
        self._study, self._settings = study, settings
        self._policies: list[_Trained] = []
        self._bounds: dict[int, list[NamedArrays]] = {}
        self._task = study.tasks.task(job, TrialKey(job.seeds[0], case))
        self._columns, environment = job.cases[case]
        self._modelled = isinstance(self._task, TabularTask)

        protocol = job.protocol
        self._episodes = protocol.episodes if isinstance(protocol, Rollouts) else None
        given = self._episodes and study.was_given("episodes", "protocol.episodes")
        if self._modelled and not given:
            # Telling policies 1% apart takes more episodes than a protocol's usual number.
            self._episodes = int(np.clip(_MODEL_STEPS // self._task.horizon, *_MODEL_EPISODES))
            if isinstance(protocol, Rollouts) and not protocol.learn:
                job = with_settings(job, "protocol", episodes=self._episodes)
        self._title = study.title(job)
        env = replace(job.components["env"], settings=environment)
        self._base = replace(job, components=job.components | {"env": env})

    def _job(self, place: int) -> Job:
        return with_settings(self._base, "welfare", p=float(POWERS[place]))

    def portfolio(self) -> Portfolio:
        settings = self._settings
        # Someone who names a tolerance wants it met, with however many policies that takes.
        only_tolerance = settings.model_fields_set & {"tolerance", "policies"} == {"tolerance"}
        most = len(POWERS) if only_tolerance else settings.policies
        search = PortfolioSearch(self._train, settings.tolerance, most, settings.trials)
        cover = search.run()
        case = [f"{key}={value}" for key, value in self._columns.items()]
        chosen = search.curves[[served.policy for served in cover.served]]
        return Portfolio(
            " ".join(["Trade-off:", self._title, *case]),
            self._task.objectives,
            list(map(self._row, cover.served, self._proven(cover.served))),
            POWERS,
            power_means.share(chosen, search.curves.max(axis=0)),
            self._notes(cover, search.cut_short),
        )

    def _train(self, places: list[int]) -> tuple[list[FloatArray], FloatArray | None]:
        curves = []
        for place, job in zip(places, self._study.run([*map(self._job, places)]), strict=True):
            name = "-".join(map(str, (job.run, job.seeds[0], len(job.seeds), self._episodes)))
            scores = self._study.remembered(name, partial(self._score, job))
            self._policies.append(_Trained(job, float(POWERS[place]), scores["low"]))
            self._bound(place)
            curves.append(scores["mean"])
        return curves, self._ceiling()

    def _score(self, job: Job) -> NamedArrays:
        """On episodes of its own, so that choosing by them does not flatter the stored results."""
        returns = []
        for key in job.trial_keys:
            agent = load_agent(job, key, self._study.tasks.task(job, key))
            task_rng, policy_rng = random_stream(key.seed, Stream.ACTING).spawn(2)
            count = agent.task.population("validation") or self._episodes or _OTHER_EPISODES
            episodes = agent.task.start(count, task_rng, "validation")
            returns.append(returns_of(agent.policy, agent.task, episodes, policy_rng))
        mean, low = power_means.score_curves(np.concatenate(returns))
        return {"mean": mean, "low": low}

    def _bound(self, place: int) -> None:
        if self._modelled:
            job = self._job(place)
            self._bounds[place] = [
                self._study.remembered(f"{job.run}-{key}-bound", partial(self._solve, job, key))
                for key in job.trial_keys[: None if job.env.seeded else 1]
            ]

    def _solve(self, job: Job, key: TrialKey) -> NamedArrays:
        tasks, tick = (
            self._study.tasks,
            partial(self._study.tick, "proving the shares of the bound"),
        )
        task, bound = tasks.task(job, key), tasks.bound(job, key, tick)
        assert isinstance(task, TabularTask)
        if bound is None:
            return {"bound": np.array([np.inf])}
        cut = power_means.cut(task, relax(task, job.welfare, tick, _CUT_WORK).cut.weights)
        return {"bound": np.array([bound.value])} | ({} if cut is None else {"cut": cut})

    def _ceiling(self) -> FloatArray | None:
        """Where each seed has a task of its own, the mean over those."""
        curves = [
            power_means.ceiling_curve(
                {
                    place: float(one["bound"][0])
                    for place, one in zip(self._bounds, known, strict=True)
                },
                {
                    place: one["cut"]
                    for place, one in zip(self._bounds, known, strict=True)
                    if "cut" in one
                },
            )
            for known in zip(*self._bounds.values(), strict=True)
        ]
        return np.mean(curves, axis=0) if curves and np.isfinite(curves).all() else None

    def _proven(self, chosen: list[Served]) -> list[float | None]:
        """Each policy's worst share of the ceiling, after further bounds where they raise it."""
        most = len(self._bounds) + _FURTHER_BOUNDS
        lows = [self._policies[served.policy].score for served in chosen]
        while (ceiling := self._ceiling()) is not None:
            shares = [
                float(power_means.proven_shares(low, ceiling, served).min())
                for low, served in zip(lows, chosen, strict=True)
            ]
            slack, bounded = self._settings.tolerance / 2, list(self._bounds)
            places = [
                place
                for at in np.argsort(shares, kind="stable")
                for place in power_means.place_to_bound(
                    lows[at], ceiling, chosen[at], bounded, slack
                )
            ]
            if not places or len(bounded) >= most:
                return list(shares)
            self._bound(places[0])
        return [None] * len(chosen)

    def _row(self, served: Served, share: float | None) -> Row:
        job, p, _ = self._policies[served.policy]
        returns = mean_return(job, self._task.objectives)
        largest = max(
            mean_return(other.job, self._task.objectives).sum() for other in self._policies
        )
        labels = "; ".join(job.labels())
        return {
            **self._columns,
            "p": p,
            "p_from": float(POWERS[served.first]),
            "p_to": float(POWERS[served.last]),
            **{
                f"return_{o}": float(r) for o, r in zip(self._task.objectives, returns, strict=True)
            },
            "total": float(returns.sum()),
            "minimum": float(returns.min()),
            "gini": gini(returns),
            "price_of_fairness": float((largest - returns.sum()) / (abs(largest) or 1)),
            "share_of_bound": share,
            "run": job.run,
            **({"labels": labels} if labels else {}),
        }

    def _notes(self, cover: Cover, cut_short: bool) -> list[str]:
        notes = [
            f"Of {len(self._policies)} policies trained, these come within "
            f"{100 * cover.tolerance:.2g}% of the best for every p."
        ]
        if cover.tolerance > (asked := self._settings.tolerance):
            notes.append(f"Coming within {100 * asked:g}% takes more; raise policies to see them.")
        if cut_short:
            notes.append("The search used up its trials; more may find better policies.")
        notes.append("The price of fairness is the share of the largest total given up.")
        if self._bounds:
            notes.append(
                "The share of the bound is the worst over the policy's whole range of p, less two "
                "standard errors of its score."
            )
        if isinstance(self._task, LoggedTask):
            notes.append("Policies are chosen, and shares proven, on the fitted model.")
        return notes + [f"All results: {label}." for label in self._base.labels()]
