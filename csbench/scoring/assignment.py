"""The best one-to-one mapping between two sets of speakers."""

import math
from collections.abc import Hashable, Mapping
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)


def best_mapping(gains: Mapping[tuple[Name, Name], float]) -> list[tuple[Name, Name]]:
    """The pairs with the greatest total gain, using no name twice on its side. Gains are positive.

    This is the Hungarian method. scipy has it too, but takes longer to import than most
    comparisons take to run.
    """
    rows, columns = (list(dict.fromkeys(pair[side] for pair in gains)) for side in (0, 1))
    if len(rows) > len(columns):
        flipped = best_mapping({(column, row): gain for (row, column), gain in gains.items()})
        return [(row, column) for column, row in flipped]
    costs = [[-gains.get((row, column), 0) for column in columns] for row in rows]
    pairs = ((rows[row], columns[column]) for column, row in _assign(costs).items())
    return [pair for pair in pairs if pair in gains]


def _assign(costs: list[list[float]]) -> dict[int, int]:
    """The row of each used column. Each row in turn is placed by the cheapest chain of moves."""
    row_of: dict[int, int] = {}
    row_price, column_price = [0.0] * len(costs), [0.0] * len(costs[0] if costs else ())
    for new_row in range(len(costs)):
        column, visited = -1, []
        row_of[column] = new_row
        slack = dict.fromkeys(range(len(column_price)), math.inf)
        came_from = {}
        while column in row_of:
            visited.append(column)
            row = row_of[column]
            for other, best in slack.items():
                if (cost := costs[row][other] - row_price[row] - column_price[other]) < best:
                    slack[other], came_from[other] = cost, column
            column = min(slack, key=slack.__getitem__)
            step = slack.pop(column)
            slack = {other: best - step for other, best in slack.items()}
            for used in visited:
                row_price[row_of[used]] += step
            for used in visited[1:]:
                column_price[used] -= step
        while column != -1:
            row_of[column], column = row_of[came_from[column]], came_from[column]
        del row_of[-1]
    return row_of
