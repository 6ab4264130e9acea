import numpy as np
import pytest
from pytest import approx

from morlrun.algos.base import Training
from morlrun.errors import UserError
from morlrun.protocols.held_out import HeldOut
from tests.components import component
from tests.logged_tasks import NASH, learn_from_a_log

HEADER = "episode,t,state,action,next_state,reward_a,reward_b\n"
DAY = "{0},0,home,go,work,1,0\n{0},1,work,rest,home,0,4\n"
LOG = HEADER + "".join(map(DAY.format, range(10)))


@pytest.fixture
def build(write):
    return lambda text=LOG, **changes: component("env", "log", path=write(text), **changes).build(0)


def planned(task):
    policy = component("algo", "plan").train(task, NASH, Training(0))
    found = HeldOut(episodes=4000, shown=[]).evaluate(task, policy, None, np.random.default_rng(0))
    scores = {"welfare": NASH.value(found.returns).mean(), **found.metrics, **found.estimates(NASH)}
    return policy, scores


def first_action(task, policy, name):
    state = np.array([task.state_number(name)])
    action = policy.act(state, np.zeros((1, 2)), 0, task.mask[state], np.random.default_rng(0))
    return task.actions_of(state[0])[action[0]]


def test_a_worked_log(build):
    task = build()
    assert (task.horizon, task.state_names, task.objectives) == (2, ["home", "work"], ("a", "b"))
    assert task.transitions.probability.tolist() == [7 / 8, 1 / 8, 7 / 8, 1 / 8]
    assert task.transitions.next_state.tolist() == [1, 0, 0, 1]
    assert task.without_caution().deterministic
    assert task.summary.held_out.seen.tolist() == [3, 3]
    scores = planned(task)[1]
    assert scores["welfare"] == scores["behaviour"] == scores["fitted_welfare"] == 2


def test_rows_may_come_in_any_order_under_other_names(build):
    lines = LOG.splitlines(keepends=True)[:0:-1]
    names = dict.fromkeys(["episode", "step", "state", "action", "next_state"])
    settings = {f"{name}_column": column for name, column in zip(names, "dhsxn", strict=True)}
    task = build("d,h,s,x,n,a,b\n" + "".join(lines), reward_columns=["a", "b"], **settings)
    assert task.objectives == ("a", "b")
    assert task.state_names[task.starts[0]] == "home"
    assert task.summary.behaviour.tolist() == [[1, 4]] * 10


def test_one_lucky_try_does_not_outweigh_a_sure_thing(build):
    rows = [f"{e},0,s,sure,s,6,6\n" for e in range(60)] + ["lucky,0,s,bet,s,10,10\n"]
    for caution, action in ((1.0, "sure"), (0.0, "bet")):
        task = build(HEADER + "".join(rows), caution=caution, held_out=0.01)
        assert first_action(task, planned(task)[0], "s") == action


def test_the_estimate_is_not_fooled_by_luck_that_fools_the_model(build):
    rng = np.random.default_rng(0)
    rows = [f"{e},0,s,a{e % 50},s,{r},{r}\n" for e, r in enumerate(rng.integers(0, 11, 200))]
    scores = planned(build(HEADER + "".join(rows)))[1]
    assert scores["fitted_welfare"] > 7
    assert scores["welfare_low"] < 5 < scores["welfare_high"]


def test_every_named_state_has_an_answer(build):
    task = build(LOG + "x,0,home,go,work,1,0\nx,1,work,stay,office,0,0\ny,0,home,go,bed,0,0\n")
    policy = planned(task)[0]
    assert {first_action(task, policy, name) for name in ("office", "bed")} == {"go"}
    assert "terminal states: 'bed'" in task.notes
    assert any("never acted" in note and "'office'" in note for note in task.notes)


def test_an_episode_that_stops_early_is_a_cut_unless_the_log_says_that_it_ended(build):
    task = build(LOG + "".join(f"short{e},0,home,go,work,1,0\n" for e in range(10)))
    assert not task.transitions.terminal.any()
    assert task.summary.behaviour.tolist() == [[1, 4]] * 20
    assert any("10 episodes stop before step 2" in note for note in task.notes)
    rows = [f"{e},0,home,go,home,1,1,{'TRUE' if e else 'false'}\n" for e in range(10)]
    task = build(HEADER.replace("\n", ",terminal\n") + "".join(rows), horizon=5, caution=0)
    assert task.transitions.probability[task.transitions.terminal].sum() > 0.8


def test_a_shorter_horizon_and_a_discount_apply_to_the_behaviour(build):
    assert build(horizon=1).summary.behaviour[0].tolist() == [1, 0]
    assert build(gamma=0.5).summary.behaviour[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3,1,work", "3,1,home", "line 9: 'home' .* follows a step that led to 'work'"),
        ("3,1,work", "3,0,work", "line 9: '0' .* comes twice"),
        ("3,0,home", "3,0,Home", "line 8: 'Home' .* also written 'home'"),
        ("3,0,home,go", "3,0,home,Go", "line 8: 'Go' .* also written 'go'"),
        ("episode", "day", "no column 'episode'.*episode_column"),
        (LOG, HEADER + DAY.format(0), "holds one episode"),
    ],
)
def test_a_mistake_is_named(build, old, new, message):
    with pytest.raises(UserError, match=message):
        build(LOG.replace(old, new))


def test_what_is_stored_is_the_same_task_without_the_rows(write):
    settings = component("env", "log", path=write(LOG.replace("\n3,", "\nMrs Secret,")))
    task = settings.build(0)
    arrays = settings.model_arrays(task)
    assert not any(b"Secret" in array.tobytes() for array in arrays.values())
    assert len(arrays["fitted.state"]) == 2
    for ours, theirs in zip(task.transitions, settings.restore(arrays).transitions, strict=True):
        assert np.array_equal(ours, theirs)


def over_tasks(seeds, episodes, path):
    rows = [learn_from_a_log(seed, episodes, path) for seed in seeds]
    column = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    covered = (column["welfare_low"] - 1e-9 <= column["true"]) & (
        column["true"] <= column["welfare_high"] + 1e-9
    )
    width = (column["welfare_high"] - column["welfare_low"]) / column["optimum"]
    margin = np.linalg.norm(column["behaviour_high"] - column["behaviour"])
    assert column["behaviour"].sum() == approx(column["true_behaviour"].sum(), abs=1.5 * margin)
    shares = [(column[name] / column["optimum"]).mean() for name in ("true", "true_behaviour")]
    return *shares, covered.sum(), np.median(width)


@pytest.mark.parametrize(
    ("seeds", "least_covered"), [(range(3), 2), pytest.param(range(50), 43, marks=pytest.mark.slow)]
)
def test_learning_from_logs_of_random_tasks(seeds, least_covered, tmp_path):
    share, _, covered, width = over_tasks(seeds, 500, tmp_path / "log.csv")
    assert (share >= 0.97, covered >= least_covered, width < 0.25) == (True, True, True)
    share, behaviour, covered, _ = over_tasks(seeds, 30, tmp_path / "log.csv")
    assert (share > behaviour, covered >= least_covered) == (True, True)
