"""The JSON records of a stored run."""

from typing import Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from morlrun.protocols.base import Floor

FORMAT_VERSION = 2

Case: TypeAlias = dict[str, Any]
Curves: TypeAlias = dict[str, list[tuple[int, float, float]]]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants", defer_build=True)


class ComponentRecord(Record):
    """One chosen option of a group, with its resolved settings."""

    option: str
    target: str
    settings: dict[str, Any]
    paths: list[str] = []  # the places in `settings` that name files, without their folders
    found_at: dict[str, str] = Field(default={}, exclude=True, repr=False)  # format 1 kept those


class Digests(Record):
    """What one component of a run depended on, beside its settings."""

    inputs: str
    code: str  # of the code that is not morlrun's; empty where there is none or it has no file


class RunRecord(Record):
    """`run.json`: what all the seeds of a run share."""

    format: int
    run: str
    components: dict[str, ComponentRecord]
    device: str
    given: list[str]  # the settings that the command named, as `group.setting`
    cases: list[Case]
    inputs: str  # a digest of the input files
    code: str  # a digest of the source
    trained_with: dict[str, Digests] = {}  # by group; format 1 has none
    labels: list[str]
    notes: list[str]
    versions: dict[str, str]
    trained_welfare: ComponentRecord | None  # where `eval` scored with another welfare


class SeedRecord(Record):
    """`seed-S-case-C.json`: one finished training and its evaluation."""

    seed: int
    case: int
    columns: dict[str, bool | float | None]
    figures: dict[str, float]  # columns that the algorithm reported
    env_steps: int
    passes_bound: bool
    floor: Floor | None = None  # random play on the same task
    train_seconds: float
    seconds: float
    peak_memory_mb: float | None  # only where the seed trained alone in a new process
    curves: Curves  # points of (environment steps, seconds, value)


class CheckpointRecord(Record):
    """The header of a checkpoint, beside the learner's own arrays."""

    rng_state: str  # JSON, because its integers have 128 bits
    rng_children: int
    env_steps: int
    seconds: float
    curves: Curves


class Skipped(Record):
    """A run of an experiment that did not take place."""

    label: str
    status: str
    reason: str
    components: dict[str, ComponentRecord]


class Entry(Record):
    """A run of an experiment."""

    label: str
    run: str
    seeds: list[int]


class ExperimentRecord(Record):
    """`experiment-NAME.json`: an experiment's file, and which stored runs belong to it."""

    format: int
    name: str
    layout: dict[str, Any]
    entries: list[Entry]
    skipped: list[Skipped]
