"""From a SELECT to the value of each of its columns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from sqlglot import Dialect, exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import traverse_scope

from datalint.drafting.dbt import statistics, values
from datalint.drafting.dbt.expressions import Syntax, conditions, whole_number, within_row
from datalint.drafting.dbt.values import Join, Opaque, Relation, Value, classify_join, stacked, unreadable

Tables = Callable[[Syntax], Relation]
"""What a name in a FROM clause means."""


def query_relation(query: Syntax, stored: Tables, ephemeral: Callable[[str], Relation | None]) -> Relation:
    """A model's query. `ephemeral` gives the model that dbt put in as the CTE of a name.

    sqlglot's scopes say which table a name means. Its `qualify` cannot do the same for columns, since it refuses an
    alias or a correlated subquery over a table whose columns are not all known, as none is without a catalog.
    """
    normalize_identifiers(query, Dialect(normalization_strategy="case_insensitive"))
    ctes: dict[int, Relation] = {}
    bound: dict[int, Relation] = {}

    def tables(table: Syntax) -> Relation:
        return bound.get(id(table)) or stored(table)

    for scope in traverse_scope(query):
        for table in scope.tables:
            if not table.db and (source := scope.cte_sources.get(table.name)):
                cte = source.expression.find_ancestor(exp.CTE)
                bound[id(table)] = ctes.get(id(cte)) or unreadable("comes from a recursive query")
        if scope.is_cte and (cte := scope.expression.find_ancestor(exp.CTE)):
            ctes[id(cte)] = ephemeral(cte.alias) or _relation(cte.this, tables).renamed(cte.alias_column_names)
    return _relation(query, tables)


def _relation(node: Syntax, tables: Tables, outer: "_Select | None" = None) -> Relation:
    """A query, or an item of a FROM clause. `outer` is the query that has it as an expression."""
    if any(node.args.get(key) for key in ("pivots", "laterals", "match", "connect")):
        return unreadable("comes from a query that reshapes its rows")
    if isinstance(node, exp.Select):
        return _Select(node, tables, outer).relation()
    if isinstance(node, exp.SetOperation):
        first, second = (_relation(branch, tables) for branch in (node.this, node.expression))
        if isinstance(node, exp.Union):
            return stacked(first, second, by_name=bool(node.args.get("by_name")))
        return replace(first, filters=first.filters | {Opaque("is filtered by another query")})
    if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Query):
        return _relation(node.this, tables, outer).renamed(node.alias_column_names)
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
        return tables(node).renamed(node.alias_column_names)
    return unreadable("comes from a table function, a lateral join or a list of values")


class _Select:
    def __init__(self, node: Syntax, tables: Tables, outer: "_Select | None") -> None:
        self.node, self.tables, self.outer = node, tables, outer
        self.subquery = Join() if outer else None
        self.sources: dict[str, Relation] = {}
        self.aliases = {one.alias: one.this for one in node.expressions if isinstance(one, exp.Alias)}
        self.windows = {one.name: one for one in node.args.get("windows") or ()}
        self.filters: frozenset[Value] = frozenset()
        self._input_grain: frozenset[Value] = frozenset()
        self.is_grouped = bool(node.args.get("group"))
        self._values: dict[int, Value] = {}
        self._resolving: set[str] = set()

    def relation(self) -> Relation:
        self._read_sources()
        self.filters |= frozenset(conditions(self.node.args.get("where"), self.value))
        named: list[tuple[str, Value]] = []
        unlisted: list[Relation] = []
        for index, item in enumerate(self.node.expressions):
            if item.is_star and isinstance(item, exp.Star | exp.Column):
                starred = self._starred(item)
                unlisted += (source for source in starred if source.others)
                named += self._star(item, starred)
            else:
                named.append((item.output_name or f"column {index + 1}", self.value(item)))
        # Of columns with one name the first is kept, as USING does.
        columns = dict(named) | dict(reversed(named))
        filters, joined = self.filters, self._joined_filters
        if self.is_grouped:
            # Conditions between the sides of a join have done their work in the aggregates.
            filters, joined = frozenset(test for test in filters if len(values.join_sides(test)) <= 1), frozenset()
        if self.is_grouped or any(self.node.args.get(key) for key in ("distinct", "qualify", "limit", "sample")):
            filters |= {Opaque("keeps only some rows")}
        others = (lambda name: _sole(unlisted, name)) if unlisted else None
        return Relation(columns, others, self._table, filters, joined, self._kept_by(columns) or self._grain)

    @property
    def _grain(self) -> frozenset[Value]:
        """That of the rows that window functions see."""
        return frozenset(self._group_keys()) or self._input_grain

    def _kept_by(self, columns: Mapping[str, Value]) -> frozenset[Value]:
        """The values for each of which DISTINCT or a test of ROW_NUMBER keeps one row."""
        if distinct := self.node.args.get("distinct"):
            on = distinct.args.get("on")
            plain = (value for value in columns.values() if not isinstance(value, values.Statistic))
            return frozenset(map(self.value, on.expressions) if on else plain)
        tests = (test for key in ("where", "qualify") for test in conditions(self.node.args.get(key), self.value))
        return frozenset(
            key.ours
            for test in tests
            for one in values.inputs(test)
            if values.shape(test) == "=" and isinstance(one, values.Statistic) and one.name == "ROW_NUMBER"
            for key in one.keys
        )

    @property
    def _table(self) -> str | None:
        return next((source.table for source in self.sources.values()), None)

    @property
    def _joined_filters(self) -> frozenset[Value]:
        return frozenset(test for source in self.sources.values() for test in source.joined_filters)

    def _read_sources(self) -> None:
        if start := self.node.args.get("from_"):
            first = _relation(start.this, self.tables)
            self.sources[start.this.alias_or_name] = first.through(self.subquery) if self.subquery else first
            self.filters = frozenset() if self.subquery else first.filters
            self._input_grain = first.grain
        clauses = self.node.args.get("joins") or []
        for index, clause in enumerate(clauses):
            name, join = clause.this.alias_or_name or f"join {index}", Join()
            joined = _relation(clause.this, self.tables)
            ours = {key: self._column(key) for key in self._shared_names(clause, joined)}
            self.sources[name] = theirs = (
                joined.through(join).through(self.subquery) if self.subquery else joined.through(join)
            )
            tests = [values.computed("=", [value, theirs.find(key) or Opaque("")]) for key, value in ours.items()]
            tests += conditions(clause.args.get("on") or clause.args.get("match_condition"), self.value)
            # A join with no condition of its own has it in WHERE, which can be read once every table is in.
            later = conditions(self.node.args.get("where"), self.value) if not tests and clause is clauses[-1] else ()
            same_row = classify_join(join, joined, (*tests, *later), self.filters)
            if clause.method == "ASOF" or (not tests and clause is not clauses[-1] and self.node.args.get("where")):
                join.moved, join.alike, same_row = True, False, False
            if same_row:
                self.sources[name] = joined
            else:
                self.filters |= frozenset(tests)
            self._values.clear()
            if clause.kind in ("SEMI", "ANTI"):
                del self.sources[name]

    def _shared_names(self, clause: Syntax, joined: Relation) -> list[str]:
        if clause.method == "NATURAL":
            return [name for name in joined.columns if any(name in one.columns for one in self.sources.values())]
        return [key.name for key in clause.args.get("using") or ()]

    def _starred(self, item: Syntax) -> list[Relation]:
        if isinstance(item, exp.Star):
            return list(self.sources.values())
        return [self.sources.get(item.table) or unreadable("is a field of a nested column")]

    def _star(self, item: Syntax, sources: list[Relation]) -> Iterator[tuple[str, Value]]:
        star = item if isinstance(item, exp.Star) else item.this
        left_out = {column.name for column in star.args.get("except_") or ()}
        replaced = {one.alias: self.value(one.this) for one in star.args.get("replace") or ()}
        renamed = {one.this.name: one.alias for one in star.args.get("rename") or ()}
        listed = [(name, value) for source in sources for name, value in source.columns.items()]
        for name, value in (*listed, *((name, _sole(sources, name)) for name in (*replaced, *renamed))):
            if name not in left_out:
                yield renamed.get(name, name), replaced.get(name, value)

    def value(self, node: Syntax) -> Value:
        if id(node) not in self._values:
            self._values[id(node)] = self._work_out(node)
        return self._values[id(node)]

    def _work_out(self, node: Syntax) -> Value:
        if isinstance(node, exp.Alias | exp.Paren):
            return self.value(node.this)
        if isinstance(node, exp.Column) and not node.is_star:
            return self._column(node.name, node.table)
        if isinstance(node, exp.Columns) or (
            node.is_star and not isinstance(node.parent, exp.Count) and not isinstance(node, exp.Query)
        ):
            return Opaque("reads columns that it does not name")
        if isinstance(node, exp.Subquery) and not isinstance(node.parent, exp.In | exp.Any | exp.All):
            found = next(iter(_relation(node, self.tables, self).columns.values()), None)
            return values.joined_by(found or Opaque("comes from a subquery"), Join(alike=True, moved=False))
        if isinstance(node, exp.Query):
            return Opaque("tests the rows of a subquery")
        if isinstance(node, exp.Window) or statistics.is_aggregate(node):
            grain = self._grain if isinstance(node, exp.Window) else self._input_grain
            rows = statistics.Rows(self._table, self.filters, self._joined_filters, grain, self.value)
            if isinstance(node, exp.Window):
                return statistics.window(node, self.windows, rows)
            self.is_grouped = True
            return statistics.aggregate(node, self._group_keys(), rows, self.subquery)
        return within_row(node, self.value)

    def _column(self, name: str, table: str = "") -> Value:
        if table in self.sources:
            return self.sources[table].find(name) or Opaque(f"reads `{name}`, which the catalog does not list")
        if table:
            if self.outer and not any(table in source.columns for source in self.sources.values()):
                return self.outer._column(name, table)
            return values.computed(f"field {name}", [self._column(table)])
        if listed := next((source.columns[name] for source in self.sources.values() if name in source.columns), None):
            return listed
        unlisted = [source for source in self.sources.values() if source.others]
        if name in self.aliases and name not in self._resolving and not self._mentions_itself(name):
            self._resolving.add(name)
            aliased = self._work_out(self.aliases[name])
            self._resolving.remove(name)
            # A table whose columns are not all known may have one of this name, which would win.
            return values.computed("either", [aliased, _sole(unlisted, name)]) if unlisted else aliased
        return self.outer._column(name) if self.outer and not unlisted else _sole(unlisted, name)

    def _mentions_itself(self, alias: str) -> bool:
        return any(column.name == alias for column in self.aliases[alias].find_all(exp.Column))

    def _group_keys(self) -> list[Value]:
        group, items = self.node.args.get("group"), self.node.expressions
        if group is None:
            return []
        if group.args.get("all"):
            return self._items([item for item in items if not item.find(exp.AggFunc, exp.Window)])
        positions = [(key, whole_number(key) or 0) for key in group.expressions]
        by_name = {item.alias: item for item in items if item.alias and not item.find(exp.AggFunc)}
        return self._items(
            [items[index - 1] if 0 < index <= len(items) else by_name.get(key.sql(), key) for key, index in positions]
        )

    def _items(self, items: list[Syntax]) -> list[Value]:
        stars = [value for item in items if item.is_star for _, value in self._star(item, self._starred(item))]
        return [*stars, *(self.value(item) for item in items if not item.is_star)]


def _sole(sources: list[Relation], name: str) -> Value:
    """A column that must be in one of these relations."""
    listed = [source for source in sources if name in source.columns] or [one for one in sources if one.others]
    found = listed[0].find(name) if len(listed) == 1 else None
    return found or Opaque(f"reads `{name}`, and no catalog says from which table")
