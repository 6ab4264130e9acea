from pathlib import Path

import numpy as np
import pytest

from morlrun.errors import UserError
from tests.components import component
from tests.exact import optimum

TASKS = Path(__file__).parents[1] / "fixtures" / "tasks"

TASK = """state,action,next_state,probability,reward_north,reward_south
low,wait,low,0.25,0,0
low,wait,007,0.75,0,-1.5
007,north,low,1,2,0
007,south,end,1,0,3
"""


@pytest.fixture
def build(tmp_path):
    def build(text=TASK, **changes):
        (tmp_path / "task.csv").write_bytes(text.encode())
        return component("env", "momdp", path=tmp_path / "task.csv", **changes).build(0)

    return build


def test_a_worked_task(build):
    task = build()
    assert (task.objectives, task.state_names) == (("north", "south"), ["low", "007", "end"])
    assert [task.actions_of(s) for s in range(3)] == [{0: "wait"}, {1: "north", 2: "south"}, {}]
    assert task.transitions.next_state.tolist() == [0, 1, 0, 2]
    assert task.transitions.probability.tolist() == [0.25, 0.75, 1, 1]
    assert task.transitions.reward.tolist() == [[0, 0], [0, -1.5], [2, 0], [0, 3]]
    assert task.transitions.terminal.tolist() == [False, False, False, True]
    assert task.notes == ("terminal states, which have no rows: 'end'",)


def test_a_spreadsheets_copy_is_the_same_task(build):
    saved = TASK.replace(",", ";").replace("0.25", "25%").replace(".", ",").replace("\n", "\r\n")
    saved = "\ufeffWater plan;;;;;\r\n\r\n" + saved.replace("next_state", "Next State")
    for ours, theirs in zip(build().transitions, build(saved).transitions, strict=True):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize(("start", "states"), [(None, [0]), ("007", [1]), (["LOW", "007"], [0, 1])])
def test_starts(build, start, states):
    assert build(start=start).starts.tolist() == states


@pytest.mark.parametrize(
    ("start", "message"),
    [("lwo", "not a state.*'low'"), (7, "'7' is not a state"), ("end", "has no rows")],
)
def test_a_wrong_start(build, start, message):
    with pytest.raises(UserError, match=message):
        build(start=start)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75", "0.7", "line 2: .* state 'low', action 'wait' sum to 0.95 over 2"),
        ("0.75", "-0.75", "line 3: '-0.75' .* from 0 to 1"),
        ("1,2,0", "1,,0", "line 4: column 'reward_north' is empty"),
        ("1,2,0", "1,1e200,0", "line 4: .* too large"),
        ("south,end", "south,", "line 5: column 'next_state' is empty"),
        ("north,low", "north,Low", "line 4: 'Low' .* also written 'low'"),
        ("007,south", "007.0,south", "line 5: '007.0' .* also written '007'"),
        ("reward_south", "rewrd_south", "rename or remove the column 'rewrd_south'"),
        ("reward_", "gain_", "no reward column"),
        ("probability", "p", "no column 'probability'"),
    ],
)
def test_a_mistake_is_named_with_its_line(build, old, new, message):
    with pytest.raises(UserError, match=message):
        build(TASK.replace(old, new))


def test_actions_named_after_places_do_not_multiply_the_table(build):
    rows = [f"{s},to {t},{t},1,1\n" for s in range(500) for t in (s + 1, s + 2)]
    task = build("state,action,next_state,probability,reward_a\n" + "".join(rows))
    assert task.n_actions == 2
    assert task.actions_of(7) == {0: "to 8", 1: "to 9"}
    assert task.transitions.next_state[14:16].tolist() == [8, 9]


def test_the_example_is_labelled_and_limits_actions_by_state():
    settings = component("env", "momdp")
    task = settings.build(0)
    assert settings.labels() == ["invented example"]
    assert (task.objectives, task.notes) == (("town", "farms", "hills"), ())
    assert list(task.actions_of(task.state_names.index("empty_dry")).values()) == ["hold"]


def fixture(name, **changes):
    return component("env", "momdp", path=TASKS / f"{name}.csv", **changes).build(0)


@pytest.mark.parametrize("start", [None, "Depot", "depot"])
def test_a_capital_letter_is_caught_in_the_first_row(start):
    with pytest.raises(UserError, match=r"line 2: 'Depot' .* also written 'depot'"):
        fixture("capital_letter", start=start)


def test_states_in_full_use_may_differ_by_case(build):
    task = build("state,action,next_state,probability,reward\na,go,A,1,1\nA,go,a,1,2\n")
    assert task.state_names == ["a", "A"]


@pytest.mark.parametrize("third", ["0.333333", "0.3333", "0.33", "33%", "33.3%", "1/3"])
def test_thirds(build, third):
    task = build((TASKS / "thirds.csv").read_text().replace("0.333333", third))
    assert task.transitions.probability == pytest.approx([1 / 3] * 3, abs=1e-15)
    assert any("rounded" in note for note in task.notes) == (third != "1/3")


@pytest.mark.parametrize("third", ["0.3", "0.32", "0.331", "0.3332"])
def test_a_sum_that_rounding_cannot_explain_is_refused(build, third):
    with pytest.raises(UserError, match="make them sum to 1"):
        build((TASKS / "thirds.csv").read_text().replace("0.333333", third))


def test_one_reward_under_the_usual_names_or_others():
    names = {"state": "idstatefrom", "action": "idaction", "next_state": "idstateto"}
    renamed = fixture("other_names", **{f"{key}_column": name for key, name in names.items()})
    for task in (fixture("one_reward"), renamed):
        assert task.objectives == ("reward",)
        assert optimum(task, component("welfare", "nash")) == 90
    with pytest.raises(UserError, match=r"no column 'state'.*state_column"):
        fixture("other_names")


def test_chosen_reward_columns(build):
    task = build(TASK.replace("reward_south", "cost"), reward_columns="cost")
    assert (task.objectives, task.notes[0]) == (("cost",), "columns ignored: 'reward_north'")


@pytest.mark.parametrize(("name", "first"), [("windows_1252", "dépôt"), ("utf_16", "depot")])
def test_excels_encodings(name, first):
    task = fixture(name, start=first)
    assert task.state_names == [first, "north", "south"]
    assert task.transitions.probability.tolist() == [1, 0.8, 0.2, 1, 1]


def test_a_setting_overrides_the_encoding():
    assert fixture("windows_1252", encoding="cp1251").state_names[0] == "dйpфt"


def test_what_is_stored_is_the_same_task(write):
    settings = component("env", "momdp", path=write(TASK + "007,south,nowhere,0,0,0\n"))
    task = settings.build(0)
    restored = settings.restore(settings.model_arrays(task))
    assert (restored.state_names, restored.notes) == (task.state_names, task.notes)
    assert restored.actions_of(1) == task.actions_of(1)
    for ours, theirs in zip(task.transitions, restored.transitions, strict=True):
        assert np.array_equal(ours, theirs)
