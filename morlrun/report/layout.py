"""The schema of an experiment file. `docs/experiments.md` explains each key."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from morlrun.settings import Settings

Scalar: TypeAlias = bool | int | float | str | None
Where: TypeAlias = dict[str, Scalar | list[Scalar | list[Scalar]]]
Relation: TypeAlias = Literal["at_least", "at_most", "above", "below"]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class RunLayout(Part):
    label: str
    overrides: Annotated[str, Field(alias="with")]


class Published(Part):
    source: str
    note: str = ""
    columns: list[str]
    rows: list[list[Scalar]]

    @model_validator(mode="after")
    def _rows_fit_columns(self) -> Self:
        for row in self.rows:
            if len(row) != len(self.columns):
                raise ValueError(f"the row {row} needs one value for each of {self.columns}")
        return self


class TableLayout(Part):
    title: str
    note: str = ""
    where: Where = {}
    rows: list[str]
    columns: str | None = None
    metrics: Annotated[list[str], Field(min_length=1)]
    average_over: list[str] = []
    published: bool = False
    bound: bool = False


class FigureLayout(Part):
    title: str
    kind: Literal["bars", "lines", "scatter", "curves"]
    y: str
    x: str | None = None
    series: str | None = None
    panels: str | None = None
    where: Where = {}
    log_x: bool = False
    log_y: bool = False

    @model_validator(mode="after")
    def _has_its_axes(self) -> Self:
        if self.kind in ("lines", "scatter") and self.x is None:
            raise ValueError(f"a figure of kind {self.kind} needs x")
        return self


class Quantity(Part):
    metric: str
    where: Where = {}
    statistic: Literal["mean", "iqm", "min", "max"] = "mean"
    published: bool = False
    times: float = 1.0
    plus: float = 0.0


class Claim(Part):
    says: str
    value: Quantity
    each: list[str] = []
    average_over: list[str] = []
    at_least: float | Quantity | None = None
    at_most: float | Quantity | None = None
    above: float | Quantity | None = None
    below: float | Quantity | None = None
    significant: bool = False
    finding: bool = False
    """Someone else's claim, put to the test. Its verdict never fails the command."""

    @property
    def limits(self) -> dict[Relation, float | Quantity]:
        relations: tuple[Relation, ...] = ("at_least", "at_most", "above", "below")
        return {name: limit for name in relations if (limit := getattr(self, name)) is not None}

    @property
    def quantities(self) -> list[Quantity]:
        return [q for q in (self.value, *self.limits.values()) if isinstance(q, Quantity)]

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.limits:
            raise ValueError("a claim needs one of at_least, at_most, above and below")
        return self


class Tuning(Settings):
    """The search that `morlrun tune` makes, and that an experiment may give every method."""

    trials: Annotated[int, Field(ge=1, le=10_000)] = 40
    tuning_seed: Annotated[int, Field(ge=0, lt=2**32)] = 1000
    tuning_seeds: Annotated[int, Field(ge=1, le=1000)] = 6
    metric: str = "welfare"
    prune: bool = True


class Layout(Part):
    title: str
    description: str = ""
    seed: int | None = None
    seeds: int | None = None
    parameters: dict[str, Scalar] = {}
    runs: Annotated[list[RunLayout], Field(min_length=1)]
    tune: Tuning | None = None
    published: Published | None = None
    tables: list[TableLayout] = []
    figures: list[FigureLayout] = []
    claims: list[Claim] = []

    @model_validator(mode="after")
    def _references_exist(self) -> Self:
        quantities = [quantity for claim in self.claims for quantity in claim.quantities]
        readers: list[TableLayout | Quantity] = [*self.tables, *quantities]
        if self.published is None and any(reader.published for reader in readers):
            raise ValueError("'published: true' needs a 'published' section")
        labels = [run.label for run in self.runs]
        selections = [q.where for q in quantities if not q.published]
        selections += [table.where for table in self.tables if not table.published]
        for where in selections + [figure.where for figure in self.figures]:
            wanted = where.get("label", [])
            for label in wanted if isinstance(wanted, list) else [wanted]:
                if label not in labels:
                    raise ValueError(f"no run has the label '{label}'; use one of {labels}")
        return self
