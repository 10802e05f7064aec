"""From a seed's layouts to the problems that an optimiser can solve."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from recsys.assortments.cheapest import cheapest_filling
from recsys.assortments.layout import Layout, Pool
from recsys.assortments.problem import Brief, Problem
from recsys.errors import BadInput
from recsys.money import NO_PRICE, spell, to_amount

# The cosine of two appearances from which a shopper would take them for one product.
LOOK_ALIKE = 0.8


def _problem(brief: Brief, layout: Layout, budget: int | None, barred: np.ndarray) -> Problem | None:
    """None if the minimums cannot be met at any price."""
    cheapest = cheapest_filling(layout, brief.prices, brief.groups, barred, budget is not None)
    return None if cheapest is None else Problem(brief, layout, budget, barred, cheapest)


def _is_affordable(problem: Problem) -> bool:
    return problem.budget is None or problem.least_cost <= problem.budget


def pose(brief: Brief, layouts: list[Layout], budget: int | None, ids: Sequence[str]) -> list[Problem]:
    """One for each layout that can be filled. `budget` is for the whole set."""
    for product in brief.seed:
        if budget is not None and brief.prices[product] == NO_PRICE:
            raise BadInput(f'"{ids[product]}" has no price, so no budget can hold it. Add one, or drop the budget.')
    seed_cost = sum(brief.prices[brief.seed].tolist())
    left = None if budget is None else budget - seed_cost
    problems = list(filter(None, (_problem(brief, layout, left, brief.groups[brief.seed]) for layout in layouts)))
    if not problems:
        needed = ", ".join(dict.fromkeys(slot.name for slot in layouts[0] if slot.min))
        raise BadInput(f"every way to fill {needed} takes two variants of one product. Ask for fewer pieces.")
    if affordable := list(filter(_is_affordable, problems)):
        return affordable
    least = seed_cost + min(problem.least_cost for problem in problems)
    raise BadInput(
        f"a budget of {spell(to_amount(budget or 0))} is too small: the cheapest set around these pieces costs "
        f"{spell(to_amount(least))}. Raise the budget to that."
    )


def avoiding(problem: Problem, pieces: Mapping[int, Pool], appearances: np.ndarray) -> Problem:
    """With these pieces and their look-alikes barred, in each slot that has good others within the budget."""
    brief, barred = problem.brief, problem.barred.tolist()
    for slot, (listed, good) in zip(problem.layout, problem.contenders, strict=True):
        stale = [piece for piece, pool in pieces.items() if pool is slot.pool]
        if (shown := appearances[stale]).any():
            stale += listed[(appearances[listed] @ shown.T > LOOK_ALIKE).any(axis=1)].tolist()
        groups = set(brief.groups[stale].tolist())
        if len(good.difference(groups, barred)) < slot.max:
            continue
        if groups.isdisjoint(brief.groups[piece] for own in problem.cheapest for piece in own):
            barred += groups
        elif (
            narrowed := _problem(brief, problem.layout, problem.budget, np.array([*barred, *groups]))
        ) and _is_affordable(narrowed):
            problem, barred = narrowed, [*barred, *groups]
    return replace(problem, barred=np.array(barred))
