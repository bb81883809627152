"""A model's columns, followed through the compiled SQL of every model above it."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from datalint.drafting import names
from datalint.drafting.dbt import values
from datalint.drafting.dbt.expressions import Syntax
from datalint.drafting.dbt.manifest import Column, Node, Project, folded
from datalint.drafting.dbt.queries import Tables, relation_of
from datalint.drafting.dbt.relations import Relation
from datalint.drafting.dbt.values import Fetched, Stored, Value

_DIALECTS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark"}
_EPHEMERAL = "__dbt__cte__"

# sqlglot logs what it cannot parse, quoting the SQL; the draft says so itself.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class Sighting(NamedTuple):
    """A table that has a value as a column. `moved` says that a join has since taken it from another time."""

    node: Node
    column: Column | None
    moved: bool = False


class Lineage:
    def __init__(self, project: Project) -> None:
        self.project = project
        dialect = _DIALECTS.get(project.adapter or "", project.adapter or "")
        self.dialect = dialect if sqlglot.Dialect.get(dialect) else None
        self.unread: dict[str, str] = {}
        """The models whose SQL could not be followed, and why."""
        self.stored_nodes: dict[str, Node] = {}
        self._relations: dict[str, Relation] = {}
        self._sightings: dict[Value, list[Sighting]] = {}

    def relation(self, node: Node) -> Relation:
        if node.unique_id not in self._relations:
            # An incremental model reads its own table, which is then met as a stored one.
            self._relations[node.unique_id] = stored = self._stored(node.name, node)
            relation = (self._followed(node) if node.resource_type == "model" else None) or stored
            known = (*self.project.types(node), *(column.name for column in node.columns.values()))
            found = {name: value for name in map(folded, known) if (value := relation.find(name))}
            relation = replace(relation, columns={**relation.columns, **found})
            if self.project.types(node):
                relation = replace(relation, others=None)
            for name, value in relation.columns.items():
                self._sightings.setdefault(value, []).insert(0, Sighting(node, node.column(name)))
            self._relations[node.unique_id] = relation
        return self._relations[node.unique_id]

    def sightings(self, value: Value) -> Iterator[Sighting]:
        """From the nearest table to the one where the value starts, through joins and casts."""
        yield from self._sightings.get(value, ())
        if isinstance(value, Fetched):
            yield from (one._replace(moved=one.moved or value.join.moved) for one in self.sightings(value.value))
        elif values.shape(value).startswith("cast "):
            yield from self.sightings(values.inputs(value)[0])
        elif isinstance(value, Stored) and value not in self._sightings and value.table in self.stored_nodes:
            yield Sighting(self.stored_nodes[value.table], None)

    def _followed(self, node: Node) -> Relation | None:
        if node.language not in (None, "sql"):
            self.unread[node.name] = "is not SQL"
        elif not node.compiled_code:
            self.unread[node.name] = "is not compiled; run `dbt docs generate` or `dbt compile`"
        else:
            try:
                queries = [one for one in sqlglot.parse(node.compiled_code, self.dialect) if isinstance(one, exp.Query)]
                if len(queries) == 1:
                    return relation_of(queries[0], Tables(self._table, self._ephemeral, {}))
                self.unread[node.name] = "is not one query"
            except (sqlglot.errors.SqlglotError, RecursionError):
                self.unread[node.name] = "has SQL that sqlglot cannot read"
        return None

    @cached_property
    def _by_place(self) -> dict[tuple[str, ...], Node]:
        places = ((node.relation_name.split("."), node) for node in self.project.tables if node.relation_name)
        return {tuple(folded(part.strip('"`[]')) for part in parts): node for parts, node in places}

    def _table(self, table: Syntax) -> Relation:
        written = tuple(folded(piece) for part in table.parts for piece in part.name.split("."))
        fitting = [node for place, node in self._by_place.items() if place[-len(written) :] == written]
        if len(fitting) == 1:
            return self.relation(fitting[0])
        return self._relations.setdefault(".".join(written), self._stored(".".join(written), None))

    def _ephemeral(self, cte: str) -> Relation | None:
        fitting = [node for node in self.project.tables if cte == _EPHEMERAL + folded(node.name) and node.compiled_code]
        return self.relation(fitting[0]) if len(fitting) == 1 else None

    def _stored(self, name: str, node: Node | None) -> Relation:
        types = {folded(column): kind for column, kind in self.project.types(node).items()} if node else {}
        if node:
            name = node.unique_id if name in self.stored_nodes else name
            self.stored_nodes[name] = node

        @cache
        def column(column: str) -> Value:
            return Stored(name, column, _is_time_type(types.get(column)) or bool(names.words(column) & names.TIME))

        return Relation(others=column, table=name)

    def clock_of(self, table: str) -> str | None:
        """The column that says when each row of a stored table happened, where one can be told."""
        node = self.stored_nodes.get(table)
        if node is None:
            return None
        types = self.project.types(node) or {column.name: column.data_type or "" for column in node.columns.values()}
        typed = (column for column, kind in types.items() if _is_time_type(kind))
        return node.declared.get("time") or node.config.event_time or next(typed, None) or node.loaded_at_field


def _is_time_type(kind: str | None) -> bool:
    return kind is not None and kind.upper().startswith(("DATE", "TIMESTAMP"))
