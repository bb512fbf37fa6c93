"""A run's trials, counted into the same cells that sampled them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import pandas as pd

from ..cases import suite_of
from ..matrix.stopping import Cell, CellKey, MemberKey, Terms
from ..values import Row
from .notes import Share, failures_in


@dataclass(frozen=True, slots=True)
class Counted:
    cell: Cell
    rows: list[Row]
    twin: list[Row] | None  # for schemas sent as written, the same case's trials with converted ones
    failures: Share

    @property
    def name(self) -> str:
        key = self.cell.key
        return (key.case or "your cases") + (" (streamed)" if key.stream else "")

    @property
    def rated_rows(self) -> list[Row]:
        """The trials that make the model's pass rate."""
        members = self.cell.members.values() if self.cell.is_tested else ()
        return [row for member in members if not member.excused for row in member.rows if row.rated]

    def member_name(self, key: MemberKey) -> str:
        """Name a member: by its tool in a cell of one case, and by its case in a cell of many."""
        return key.tool if self.cell.key.case else key.case


def rows_of(trials: pd.DataFrame) -> list[Row]:
    table = trials[list(Row._fields)].astype({"step": "Int64"}).sort_values("repeat", kind="stable")
    columns = [table[name].to_numpy(object, na_value=None) for name in table]  # type: ignore[call-overload]
    return list(map(Row._make, zip(*columns, strict=True)))


def _by_cell(rows: Sequence[Row], terms: Terms) -> dict[CellKey, list[Row]]:
    key_of = cache(partial(CellKey.of, policy=terms.policy))
    found: dict[CellKey, list[Row]] = defaultdict(list)
    for row in rows:
        found[key_of(row.suite, row.case, row.stream, row.schemas, row.source)].append(row)
    return {key: found[key] for key in sorted(found)}


def count(rows: Sequence[Row], terms: Terms) -> list[Counted]:
    """Count one model's trials, or those of one failover direction. Cells that never applied are left out."""
    cells = _by_cell(rows, terms)
    found = []
    for key, own in cells.items():
        if all(row.outcome == "skip" and not row.requests for row in own):
            continue
        members = [MemberKey(row.case, row.tool or "") for row in own]
        cell = Cell(key, set(members), terms, planted=bool(own[0].injected), ability=_ability(key, own))
        for member, row in zip(members, own, strict=True):
            cell.add(member, row)
        twin = cells[key._replace(schemas="converted")] if key.has_converted_twin(cells) else None
        found.append(Counted(cell, own, twin, failures_in(own)))
    return found


def _ability(key: CellKey, rows: Sequence[Row]) -> str | None:
    """Name the ability that the cell's case probes, which is the one that all its trials carry."""
    if suite_of(key.suite).pooled:
        return None
    probing = (row.ability for row in rows if row.outcome != "fail" or "result_dropped" not in row.modes)
    abilities = set(probing)
    return abilities.pop() if len(abilities) == 1 else None
