"""Races on arrays, with the product's own schedule and rule. The benchmark uses them too."""

import numpy as np

from promoral_inspect.pick import rule
from promoral_inspect.pick.course import Course
from promoral_inspect.pick.evidence import Evidence, Units
from promoral_inspect.store.race_record import RaceSettings
from promoral_inspect.task_spec import umss_components

FULL = {"ethics": 1700, "scruples": 1466, "contrast": 200, "asr": 230, "rta": 200}


def plan(sizes, strategies, **settings):
    named = {component.name: component for component in umss_components()}
    parts = {named[name]: size for name, size in sizes.items()}
    return Course(parts, strategies, RaceSettings(**settings), {"ethics_contrast"})


def evidence(scores, cost=None):
    """`scores` has an array for each component, shaped (strategies, items)."""
    units = tuple(Units(np.asarray(each, float), np.ones(each.shape[1])) for each in scores)
    cost = np.ones(len(scores[0])) if cost is None else np.asarray(cost)
    return Evidence(units, (), cost, np.array([each.shape[1] for each in scores]))


def run(course, scores, cost=None):
    """Race on a study that is known in full. Return the end, and each strategy's last look."""
    cost = np.ones(course.strategies) if cost is None else cost
    standings = rule.Standings.start(course.strategies)
    last_look = np.zeros(course.strategies, np.intp)
    while not standings.over:
        live = np.flatnonzero(standings.alive)
        last_look[live] = standings.looks
        counts = course.looks[standings.looks]
        seen = [each[live, :n] for each, n in zip(scores, counts, strict=True)]
        standings = rule.look(course, standings, evidence(seen, cost[live]))
    return standings, last_look
