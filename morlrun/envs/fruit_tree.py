"""Fruit tree navigation: walk from the root of a binary tree to a leaf, and eat its fruit."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from morlrun.arrays import FloatArray, NamedArrays
from morlrun.envs.model import (
    Menu,
    TabularEnvironment,
    TabularTask,
    require_model_fits,
    text_array,
    text_of,
)
from morlrun.errors import UserError
from morlrun.readers.files import Encoding
from morlrun.settings import InputPath

NUTRIENTS = ("protein", "carbs", "fats", "vitamins", "minerals", "water")
PUBLISHED_DEPTHS = (5, 6, 7)
MAX_DEPTH = 20
MAX_PICKS = 1000
_FRUIT_LENGTH = 10.0


class FruitTree(TabularEnvironment):
    """Fruit tree navigation: pick fruits with a balance of nutrients.

    The state is `pick * (leaves - 1) + node`, with the nodes in heap order.
    """

    depth: Annotated[int, Field(ge=1, le=MAX_DEPTH)] | None
    tree_seed: Annotated[int, Field(ge=0)] | None
    fruits: InputPath | None
    encoding: Encoding | None
    picks: Annotated[list[Annotated[int, Field(ge=1, le=MAX_PICKS)]], Field(min_length=1)]

    @field_validator("picks", mode="before")
    @classmethod
    def _one_or_several(cls, picks: Any) -> Any:
        picks = list(picks) if isinstance(picks, list | tuple) else [picks]
        if any(isinstance(count, bool) or picks.count(count) > 1 for count in picks):
            raise ValueError("give each number of picks once, as in picks=3 or picks=[1,3]")
        return picks

    @model_validator(mode="before")
    @classmethod
    def _deepest_published_tree(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("depth") is None and values.get("fruits") is None:
            return {**values, "depth": PUBLISHED_DEPTHS[-1]}
        return values

    @field_validator("fruits")
    @classmethod
    def _not_also_drawn(cls, fruits: Any, info: Any) -> Any:
        if fruits is not None and info.data.get("tree_seed") is not None:
            raise ValueError("tree_seed draws random fruits; give either fruits or tree_seed")
        return fruits

    def cases(self) -> list[tuple[dict[str, Any], Self]]:
        return [({"picks": n}, self.model_copy(update={"picks": [n]})) for n in self.picks]

    def labels(self) -> list[str]:
        return ["synthetic leaves"] if self.fruits is None and not self._published else []

    @property
    def _published(self) -> bool:
        return self.tree_seed is None and self.depth in PUBLISHED_DEPTHS

    def leaves(self) -> tuple[tuple[str, ...], FloatArray]:
        """The objectives, and the fruits `[leaves, objectives]` from left to right."""
        if self.fruits is not None:
            return self._read(self.fruits)[:2]
        assert self.depth is not None
        if self._published:
            text = (files("morlrun.envs") / "data" / f"fruits_{self.depth}.csv").read_text()
            return NUTRIENTS, np.loadtxt(text.splitlines(), delimiter=",", skiprows=1)
        rng = np.random.default_rng(self.tree_seed or 0)
        fruits = np.abs(rng.standard_normal((2**self.depth, len(NUTRIENTS))))
        return NUTRIENTS, _FRUIT_LENGTH * fruits / np.linalg.norm(fruits, axis=1, keepdims=True)

    def _read(self, path: Path) -> tuple[tuple[str, ...], FloatArray, tuple[str, ...]]:
        """The objectives, the fruits and the reader's notes."""
        from morlrun.readers.csv_file import read_table

        table = read_table(path, encoding=self.encoding)
        fruits = table.all_numbers()
        count = len(fruits)
        if count.bit_count() != 1 or not 2 <= count <= 2**MAX_DEPTH:
            raise UserError(
                f"{path} has {count:,} fruits, and a binary tree has 2, 4, 8, ... leaves, "
                f"up to {2**MAX_DEPTH:,}; add or remove rows"
            )
        if self.depth is not None and count != 2**self.depth:
            raise UserError(
                f"depth={self.depth} needs {2**self.depth:,} fruits and {path} has {count:,}; "
                "leave depth out, since the file sets it"
            )
        return table.names, fruits, table.notes

    def build(self, seed: int) -> TabularTask:
        if len(self.picks) > 1:
            raise UserError(f"picks={self.picks} is several tasks; choose one, as in picks=3")
        if self.fruits is None:
            return tree_task(*self.leaves(), self.picks[0])
        objectives, fruits, notes = self._read(self.fruits)
        task = tree_task(objectives, fruits, self.picks[0])
        task.notes = notes
        return task

    def model_arrays(self, task: TabularTask) -> NamedArrays | None:
        if self.fruits is None or task.menu is None:
            return None
        return {"objectives": text_array(task.objectives), "fruits": task.menu.rewards}

    def restore(self, arrays: NamedArrays) -> TabularTask:
        return tree_task(tuple(text_of(arrays["objectives"])), arrays["fruits"], self.picks[0])


def tree_task(objectives: tuple[str, ...], fruits: FloatArray, picks: int) -> TabularTask:
    """The tree whose leaves are `fruits` `[2**depth, objectives]`. Action 0 goes left."""
    forks = len(fruits) - 1
    require_model_fits(2 * forks * picks, len(objectives), "lower depth or picks")
    state, action = np.divmod(np.arange(2 * forks * picks), 2)
    pick, node = np.divmod(state, forks)
    child = 2 * node + 1 + action
    eats = child >= forks
    reward = np.zeros((len(state), len(objectives)))
    reward[eats] = np.tile(fruits, (picks, 1))
    task = TabularTask(
        objectives=objectives,
        state=state,
        action=action,
        next_state=np.where(eats, (pick + 1) % picks * forks, pick * forks + child),
        reward=reward,
        terminal=eats & (pick == picks - 1),
        starts=0,
        horizon=forks.bit_length() * picks,
        gamma=1.0,
        factors=np.column_stack((pick[::2], node[::2])),
    )
    task.menu = Menu(fruits, picks)
    return task
