"""A model's columns, followed through the compiled SQL of every model above it."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from importlib.metadata import version
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import NormalizationStrategy
from sqlglot.optimizer.scope import traverse_scope

from datalint.drafting import names
from datalint.drafting.dbt import values
from datalint.drafting.dbt.expressions import Syntax
from datalint.drafting.dbt.manifest import Column, Node, Project
from datalint.drafting.dbt.queries import query_relation
from datalint.drafting.dbt.values import Joined, Relation, Stored, Value
from datalint.drafting.names import folded
from datalint.findings import CannotCheck

_OLDEST_SQLGLOT = (30, 38)
"""Older ones drop the hours of `interval '1 day 02:30'`, and before 30 the frame of Snowflake's LAST_VALUE."""
_DIALECTS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark"}
_FOLDING: dict[NormalizationStrategy | None, Callable[[str], str]] = {
    NormalizationStrategy.UPPERCASE: str.upper,
    NormalizationStrategy.LOWERCASE: str.lower,
}
_EPHEMERAL = "__dbt__cte__"

# sqlglot logs what it cannot parse, quoting the SQL; the draft says so itself.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class Occurrence(NamedTuple):
    """A table that has a value as a column. `moved` says that a join has since taken it from another time."""

    node: Node
    column: Column | None
    moved: bool = False


class Lineage:
    def __init__(self, project: Project) -> None:
        installed = version("sqlglot")
        if tuple(map(int, installed.split(".")[:2])) < _OLDEST_SQLGLOT:
            raise CannotCheck(f"sqlglot {installed} misreads some windows and intervals: pip install --upgrade sqlglot")
        self.project = project
        dialect = _DIALECTS.get(project.adapter or "", project.adapter or "")
        self.dialect = dialect if sqlglot.Dialect.get(dialect) else None
        strategy = sqlglot.Dialect.get_or_raise(self.dialect).normalization_strategy if self.dialect else None
        self._fold = _FOLDING.get(strategy)
        self._spellings: dict[str, str] = {}
        """How the tables met so far store each name, in a warehouse that changes the case of unquoted ones."""
        self.unread: dict[str, str] = {}
        """The models whose SQL could not be followed, and why."""
        self.stored_nodes: dict[str, Node] = {}
        self._relations: dict[str, Relation] = {}
        self._occurrences: dict[Value, list[Occurrence]] = {}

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
            self._spellings |= {folded(name): name for name in self.project.types(node)}
            for name, value in relation.columns.items():
                self._occurrences.setdefault(value, []).insert(0, Occurrence(node, node.column(name)))
            self._relations[node.unique_id] = relation
        return self._relations[node.unique_id]

    def spelled(self, node: Node | None, name: str, typed: Iterable[str] = ()) -> str:
        """A column's name as an export has it. Where only the user can say, as in `typed` or the documentation."""
        built = self.project.types(node) if node else {}
        documented = (column.name for column in node.columns.values()) if node else ()
        default = self._spellings.get(folded(name), self._fold(name)) if self._fold else name
        known = built if self._fold else (*built, *typed, *documented)
        return next(iter(names.in_any_case(name, known)), default)

    def primary_keys(self, value: Value, entities: Collection[str]) -> Iterator[frozenset[Value]]:
        """The key that dbt knows of each table that has `value`, and any id that is named for the table."""
        met = {name for relation in self._relations.values() for name in relation.columns}
        ids = [name for name in met - set(map(folded, entities)) if not names.is_entity(name)]
        for node in [occurrence.node for occurrence in self.occurrences(value)]:
            named = ([name] for name in ids if names.is_id_of(node.name, name))
            for key in (node.primary_key, *named):
                found = [self.relation(node).find(folded(name)) for name in key]
                if all(found):
                    yield frozenset(map(values.unjoined, filter(None, found)))

    def occurrences(self, value: Value) -> Iterator[Occurrence]:
        """From the nearest table to the one where the value starts, through joins and casts."""
        yield from self._occurrences.get(value, ())
        if isinstance(value, Joined):
            yield from (one._replace(moved=one.moved or value.join.moved) for one in self.occurrences(value.value))
        elif values.is_cast(value):
            yield from self.occurrences(values.inputs(value)[0])
        elif isinstance(value, Stored) and value not in self._occurrences and value.table in self.stored_nodes:
            yield Occurrence(self.stored_nodes[value.table], None)

    def _followed(self, node: Node) -> Relation | None:
        if node.language not in (None, "sql"):
            self.unread[node.name] = "is not SQL"
        elif not node.compiled_code:
            self.unread[node.name] = "is not compiled; run `dbt docs generate` or `dbt compile`"
        else:
            try:
                queries = [one for one in sqlglot.parse(node.compiled_code, self.dialect) if isinstance(one, exp.Query)]
                if len(queries) == 1:
                    spellings = dict(self._output_spellings(queries[0]))
                    relation = query_relation(queries[0], self._table, self._ephemeral)
                    self._spellings |= spellings
                    return relation
                self.unread[node.name] = "is not one query"
            except (sqlglot.errors.SqlglotError, RecursionError):
                self.unread[node.name] = "has SQL that sqlglot cannot read"
        return None

    def _output_spellings(self, query: Syntax) -> Iterator[tuple[str, str]]:
        """From the innermost query outwards, so that the last to name a column spells it."""
        for scope in traverse_scope(query) if self._fold else ():
            for item in () if scope.is_subquery else getattr(scope.expression, "selects", ()):
                name = item.args.get("alias") or item.this
                if self._fold and isinstance(name, exp.Identifier):
                    yield folded(name.name), name.name if name.quoted else self._fold(name.name)

    @cached_property
    def _by_location(self) -> dict[tuple[str, ...], Node]:
        locations = ((node.relation_name.split("."), node) for node in self.project.tables if node.relation_name)
        return {tuple(folded(part.strip('"`[]')) for part in parts): node for parts, node in locations}

    def _table(self, table: Syntax) -> Relation:
        written = tuple(piece for part in table.parts for piece in part.name.split("."))
        fitting = [node for location, node in self._by_location.items() if location[-len(written) :] == written]
        if len(fitting) == 1:
            return self.relation(fitting[0])
        return self._relations.setdefault(".".join(written), self._stored(".".join(written), None))

    def _ephemeral(self, cte: str) -> Relation | None:
        fitting = [node for node in self.project.tables if cte == _EPHEMERAL + folded(node.name) and node.compiled_code]
        return self.relation(fitting[0]) if len(fitting) == 1 else None

    def _stored(self, name: str, node: Node | None) -> Relation:
        types = {folded(column): kind for column, kind in self._types(node).items()} if node else {}
        if node:
            name = node.unique_id if name in self.stored_nodes else name
            self.stored_nodes[name] = node

        @cache
        def column(column: str) -> Value:
            return Stored(name, self.spelled(node, column), types.get(column, "").upper())

        return Relation(others=column, table=name)

    def time_column(self, table: str) -> str | None:
        """The column that says when each row of a stored table happened, where one can be told."""
        node = self.stored_nodes.get(table)
        if node is None:
            return None
        typed = (column for column, kind in self._types(node).items() if values.is_time_type(kind))
        found = node.declared.get("time") or node.config.event_time or next(typed, None) or node.loaded_at_field
        return found and self.spelled(node, str(found))

    def _types(self, node: Node) -> dict[str, str]:
        return self.project.types(node) or {column.name: column.data_type or "" for column in node.columns.values()}
