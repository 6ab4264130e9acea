import pytest
from pydantic import ValidationError

from morlrun.report.claims import check_claim
from morlrun.report.layout import Claim

ROWS = [
    {"label": label, "size": size, "seed": seed, "score": score * size, "n_a": 1, "n_b": 9}
    for label, scores in {"A": [1, 2, 3, 10], "B": [0.9, 1.9, 2.8, 9.9], "C": [6, 0, 6, 0]}.items()
    for size in (1, 2)
    for seed, score in enumerate(scores)
]
ROWS += [
    {"label": "absent", "status": "skipped", "_reason": "no data"},
    {"label": "cut", "seed": 0, "score": 99},
    {"label": "cut", "status": "unfinished", "_reason": "failed"},
]
PUBLISHED = [{"size": 1, "score": 4.0}, {"size": 2, "score": 8.1}]


def of(label, **more):
    return {"metric": "score", "where": {"label": label}, **more}


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ({"value": of("A"), "at_least": 6, "at_most": 6}, "holds"),
        ({"value": of("A"), "above": 6}, "FAILS"),
        ({"value": of("A"), "at_least": 6, "each": ["size"]}, "FAILS"),
        ({"value": of("A", statistic="min"), "at_least": 1.1}, "FAILS"),
        ({"value": of("A", statistic="iqm"), "below": 5.1, "each": ["size"]}, "holds"),
        ({"value": of("A"), "above": of("B"), "significant": True}, "holds"),
        ({"value": of("A"), "above": of("C")}, "holds"),
        ({"value": of("A"), "above": of("C"), "significant": True}, "FAILS"),
        ({"value": of(["B", "C"]), "below": of("A"), "each": ["label", "size"]}, "holds"),
        (
            {"value": of("A"), "each": ["size"], "at_least": of(None, where={}, published=True)},
            "FAILS",
        ),
        (
            {
                "value": of("A", plus=0.1),
                "each": ["size"],
                "at_least": of(None, where={}, published=True),
            },
            "holds",
        ),
        ({"value": of("A"), "above": of("B"), "finding": True}, "holds"),
        ({"value": of("A"), "below": of("B"), "finding": True}, "fails"),
        ({"value": of("A"), "above": of("C"), "finding": True}, "cannot be told"),
        ({"value": of("A"), "above": of("nobody"), "finding": True}, "FAILS"),
        ({"value": of("A", metric="n_*"), "above": 2}, "FAILS"),
        ({"value": of("A", metric="misspelt"), "above": 0}, "FAILS"),
        ({"value": of("nobody"), "above": 0}, "FAILS"),
        ({"value": of("cut"), "above": 0}, "FAILS"),
        ({"value": of("A"), "above": of("absent")}, "skipped"),
    ],
)
def test_verdicts(claim, status):
    assert check_claim(Claim(says="", **claim), ROWS, PUBLISHED).status == status


def test_a_claim_that_cannot_fail_is_refused():
    with pytest.raises(ValidationError, match="at_least"):
        Claim(says="", value=of("A"))
