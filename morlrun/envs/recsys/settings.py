"""The settings of the recommendation tasks."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator

from morlrun.datasets.base import Dataset
from morlrun.envs.base import Capability, Environment
from morlrun.envs.recsys.ratings import Thresholds, share_from, thresholds

Objective = Literal["accuracy", "propfair", "novelty", "diversity", "per_group"]
Slate = Annotated[int, Field(ge=1, le=200)]


class LogSettings(Environment):
    """How a log becomes users, groups and a model of taste."""

    offers: ClassVar[frozenset[Capability]] = frozenset({Capability.RECOMMENDATION})
    seeded: ClassVar[bool] = True

    dataset: Dataset
    groups: str | None
    n_groups: Annotated[int, Field(ge=2, le=100)]
    accept_from: float | None
    rating_transform: Literal["auto", "none", "ranks"]
    negatives: Annotated[int, Field(ge=1, le=100)]
    negatives_by: Literal["popularity", "uniform"]
    history: Annotated[int, Field(ge=0, le=1000)]
    min_candidates: Annotated[int, Field(ge=1, le=100_000)]
    max_candidates: Annotated[int, Field(ge=1, le=100_000)]
    factors: Annotated[int, Field(ge=1, le=64)]
    revise: bool
    shortlist: Annotated[int, Field(ge=1, le=20)]

    def fingerprint(self) -> str:
        return self.dataset.fingerprint()


class RecsysSettings(LogSettings):
    """Episodes of one user each."""

    objectives: Annotated[list[Objective], Field(min_length=1)]
    feedback: Literal["logged", "simulated"]
    horizon: Slate
    group_weights: list[Annotated[float, Field(gt=0, le=1e6)]] | None
    simulated_above: float | None
    inputs: Literal["features", "embeddings"]
    feature_centres: tuple[float, float, float, float] | None

    @field_validator("objectives", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("objectives")
    @classmethod
    def _each_objective_once(cls, value: list[Objective]) -> list[Objective]:
        if len(set(value)) < len(value):
            raise ValueError("an objective is named twice; name each once")
        return value

    @property
    def fewest_candidates(self) -> int:
        """A user needs at least an episode's worth."""
        return max(self.min_candidates, self.horizon)

    def thresholds(self) -> Thresholds:
        simulated = self.feedback == "simulated"
        return thresholds(self.dataset.load(), self.accept_from, self.simulated_above, simulated)

    def labels(self) -> list[str]:
        labels, data = list(self.dataset.labels()), self.dataset.load()
        if data.rating is None:
            labels.append(
                f"drawn negatives ({self.negatives_by}), {self.negatives} for each positive"
            )
        else:
            least = self.thresholds().accept_from
            labels.append(f"ratings from {least:g} accepted ({share_from(data, least):.0%} of all)")
        if self.feedback == "simulated":
            labels.append("simulated feedback")
            if data.rating is not None:
                labels.append(
                    f"predicted ratings over {self.thresholds().simulated_above:g} accepted"
                )
        if not data.groupings and self.groups is None:
            labels.append("no groups in the data: items are grouped by popularity")
        return labels
