"""`morlrun tune` on a neural learner, which takes about a minute."""

from tests.benchmarks.test_tuning import check_recovery


def battery():
    """Charge for some steps, then give all to a clinic or a school, which gains by the square."""
    for charge in range(6):
        yield charge, "charge", min(charge + 1, 5), 1.0, [0, 0]
        yield charge, "clinic", 0, 1.0, [charge + 0.2, 0]
        yield charge, "school", 0, 1.0, [0, charge**2 / 2 + 0.2]


def test_a_search_from_a_poor_setting_reaches_the_defaults(record, tmp_path):
    poor = {"learning_rate": 1e-5, "temperature": 0.5}
    check_recovery(record, tmp_path, battery, "algo=ppo steps=8000 horizon=16", poor)
