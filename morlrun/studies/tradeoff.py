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
from morlrun.optimum.portfolio import FIRST_PLACES, Cover, PortfolioSearch
from morlrun.optimum.power_means import POWERS, Served
from morlrun.protocols.held_out import HeldOut
from morlrun.protocols.rollouts import Rollouts
from morlrun.report.rows import Row
from morlrun.report.tradeoff import ESTIMATES, Portfolio, tradeoff_picture, tradeoff_tables
from morlrun.runner.agents import load_agent
from morlrun.runner.listener import ProgressListener
from morlrun.settings import Settings
from morlrun.statistics import gini
from morlrun.store.run_folder import TrialKey
from morlrun.streams import Stream, random_stream
from morlrun.studies.study import (
    Findings,
    WelfareStudy,
    mean_results,
    mean_return,
    own_settings,
    with_settings,
)
from morlrun.studies.tradeoff_bounds import Ceiling

# Telling policies 1% apart takes more episodes than a protocol's usual number: as many as have
# these steps, within these limits.
_MODEL_SAMPLE = 400_000, 32, 10_000
_OTHER_SAMPLE = 50_000, 32, 1000


class TradeoffSettings(Settings):
    tolerance: Annotated[float, Field(ge=1e-4, lt=1)] = 0.01
    policies: Annotated[int, Field(ge=1, le=100)] = 8
    trials: Annotated[int, Field(ge=len(FIRST_PLACES), le=200)] = 40


class _Trained(NamedTuple):
    job: Job
    p: float
    score: FloatArray  # [places], less its sampling error
    episode_minimum: float


def tradeoff(catalog: Catalog, arguments: Sequence[str], listener: ProgressListener) -> Findings:
    settings, arguments = own_settings("tradeoff", TradeoffSettings, arguments)
    study = WelfareStudy("tradeoff", catalog, arguments, listener, chosen=("p", "welfare.p"))
    job = study.job("welfare=p_mean", "welfare.p=0")
    study.check(job)
    portfolios = [_Search(study, job, case, settings).portfolio() for case in range(len(job.cases))]
    rows = [row for each in portfolios for row in each.rows]
    picture = tradeoff_picture(portfolios, job.labels())
    return study.finish(rows, [t for each in portfolios for t in tradeoff_tables(each)], picture)


class _Search:
    """One case's policies, in the order of their training."""

    def __init__(
        self, study: WelfareStudy, job: Job, case: int, settings: TradeoffSettings
    ) -> None:
        self._study, self._settings = study, settings
        self._policies: list[_Trained] = []
        self._task = task = study.tasks.task(job, TrialKey(job.seeds[0], case))
        self._columns, environment = job.cases[case]
        self._title = study.title(job, self._columns)

        protocol, modelled = job.protocol, isinstance(task, TabularTask)
        steps, fewest, most = _MODEL_SAMPLE if modelled else _OTHER_SAMPLE
        self._episodes = int(np.clip(steps // task.horizon, fewest, most))
        if isinstance(protocol, Rollouts) and protocol.episodes and not protocol.learn:
            if study.was_given("protocol.episodes", "episodes"):
                self._episodes = protocol.episodes
            job = with_settings(job, "protocol", episodes=self._episodes)
        env = replace(job.components["env"], settings=environment)
        self._base = replace(job, components=job.components | {"env": env})
        self._ceiling = Ceiling(study, self._base) if modelled else None

    def portfolio(self) -> Portfolio:
        settings = self._settings
        # Someone who names a tolerance wants it met, with however many policies that takes.
        only_tolerance = settings.model_fields_set & {"tolerance", "policies"} == {"tolerance"}
        most = len(POWERS) if only_tolerance else settings.policies
        search = PortfolioSearch(self._train, settings.tolerance, most, settings.trials)
        cover = search.run()
        ranges = [(self._policies[served.policy].score, served) for served in cover.served]
        shares = (
            self._ceiling.worst_shares(ranges, settings.tolerance / 2) if self._ceiling else None
        )
        chosen = search.curves[[served.policy for served in cover.served]]
        return Portfolio(
            f"Trade-off: {self._title}",
            self._task.objectives,
            [
                self._row(each, shares[at] if shares else None)
                for at, each in enumerate(cover.served)
            ],
            POWERS,
            power_means.share(chosen, search.curves.max(axis=0)),
            self._notes(cover, search.cut_short),
        )

    def _train(self, places: list[int]) -> tuple[list[FloatArray], FloatArray | None]:
        curves = []
        jobs = [with_settings(self._base, "welfare", p=float(POWERS[place])) for place in places]
        for place, job in zip(places, self._study.run(jobs), strict=True):
            name = "-".join(map(str, (job.run, job.seeds[0], len(job.seeds), self._episodes)))
            scores = self._study.remembered(name, partial(self._score, job))
            self._policies.append(
                _Trained(job, float(POWERS[place]), scores["low"], scores["minimum"].item())
            )
            curves.append(scores["mean"])
            if self._ceiling:
                self._ceiling.add_bound(place)
        return curves, self._ceiling.curve() if self._ceiling else None

    def _score(self, job: Job) -> NamedArrays:
        """On episodes of its own, so that choosing by them does not flatter the stored results."""
        returns = []
        for key in job.trial_keys:
            agent = load_agent(job, key, self._study.tasks.task(job, key))
            task_rng, policy_rng = random_stream(key.seed, Stream.ACTING).spawn(2)
            count = agent.task.population("validation") or self._episodes
            episodes = agent.task.start(count, task_rng, "validation")
            returns.append(returns_of(agent.policy, agent.task, episodes, policy_rng))
        every = np.concatenate(returns)
        mean, low = power_means.score_curves(every)
        return {"mean": mean, "low": low, "minimum": every.min(axis=1).mean(keepdims=True)}

    def _row(self, served: Served, share: float | None) -> Row:
        job, p, _, episode_minimum = self._policies[served.policy]
        returns = mean_return(job, self._task.objectives)
        largest = max(
            mean_return(other.job, self._task.objectives).sum() for other in self._policies
        )
        labels = "; ".join(job.labels())
        estimates = ESTIMATES if isinstance(job.protocol, HeldOut) else ()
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
            "episode_minimum": episode_minimum,
            "gini": gini(returns),
            "price_of_fairness": float((largest - returns.sum()) / (abs(largest) or 1)),
            "share_of_bound": share,
            **dict(zip(estimates, mean_results(job, estimates).tolist(), strict=True)),
            "run": job.run,
            **({"labels": labels} if labels else {}),
        }

    def _notes(self, cover: Cover, cut_short: bool) -> list[str]:
        notes = [
            f"Of {len(self._policies)} policies trained, these come within "
            f"{100 * cover.tolerance:.2g}% of the best found for every p."
        ]
        if cover.tolerance > (asked := self._settings.tolerance):
            notes.append(f"Coming within {100 * asked:g}% takes more; raise policies to see them.")
        if cut_short:
            notes.append("The search used up its trials; more may find better policies.")
        notes.append(
            "Returns are means. The episode minimum is the mean of each episode's lowest return. "
            "The price of fairness is the share of the largest total given up."
        )
        if self._ceiling:
            notes.append(
                "The share of the bound is the worst over the policy's whole range of p, less two "
                "standard errors of its score."
            )
        if isinstance(self._task, LoggedTask):
            notes.append("Policies are chosen, and shares proven, on the fitted model.")
        return notes + [f"All results: {label}." for label in self._base.labels()]
