"""Benchmarks record figures through `record`; a missed target fails and all are listed."""

import pytest

FIGURES = []


@pytest.fixture
def record():
    misses = []

    def add(name, value, unit, at_most=None, at_least=None):
        missed = (at_most is not None and value > at_most) or (
            at_least is not None and value < at_least
        )
        limits = {"at most": at_most, "at least": at_least}
        target = ", ".join(
            f"{word} {limit:g}" for word, limit in limits.items() if limit is not None
        )
        shown = format(value, ",.0f" if abs(value) >= 100 else ".3g")
        FIGURES.append(f"| {name} | {shown} {unit} | {target}{' MISSED' if missed else ''} |")
        if missed:
            misses.append(FIGURES[-1])

    yield add
    assert not misses


def pytest_terminal_summary(terminalreporter):
    for line in ["| benchmark | measured | target |", "|---|---|---|", *FIGURES]:
        terminalreporter.write_line(line)
