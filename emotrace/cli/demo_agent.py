"""The demo's database, and a scripted agent that has the wrong idea of it. Every query really runs."""

import itertools
import re
import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

SALES = [("north", 12_050), ("north", 8_000), ("south", 4_325), ("south", 19_900), ("west", 700)]
_GUESSES = (
    "SELECT sum(total) FROM orders WHERE region = '{}'",
    "SELECT sum(amount) FROM orders WHERE region = '{}'",
    "SELECT sum(total) FROM sales WHERE region = '{}'",
)
_PATIENCE = 5
_MOST_STEPS = 10
_QUOTED_SUM = re.compile(r"(SELECT sum\(\w+\) FROM \w+ WHERE \w+ = )'\w+'")


class Agent:
    """Asked for a region's revenue, it guesses at table names. `report` is given each event as it happens."""

    def __init__(self, region: str, report: Callable[[dict[str, Any]], None]) -> None:
        self.region = region
        self.goal = f"What was the revenue of the {region} region?"
        self.solved = False
        self._report = report
        # A framework may run its tools on another thread.
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute("CREATE TABLE ledger_v2 (territory TEXT, net_cents INTEGER)")
        self._database.executemany("INSERT INTO ledger_v2 VALUES (?, ?)", SALES)

    def run(self, queries: Iterator[str]) -> None:
        """Try queries until one gives the true revenue or the steps run out."""
        self._report({"kind": "user", "text": self.goal})
        for query in itertools.islice(queries, _MOST_STEPS):
            self.sql(query)
            if self.solved:
                break
        self._report({"kind": "outcome", "outcome": "success" if self.solved else "failure"})

    def guessing(self) -> Iterator[str]:
        return (guess.format(self.region) for guess in itertools.cycle(_GUESSES))

    def exploring(self) -> Iterator[str]:
        """Guess, and when patience runs out read the schema."""
        yield "SELECT sqlite_version()"
        yield from itertools.islice(self.guessing(), _PATIENCE)
        [(table,)] = self._execute("SELECT name FROM sqlite_master")[0]
        columns = dict(self._execute(f"SELECT type, name FROM pragma_table_info('{table}')")[0])
        yield f"SELECT sum({columns['INTEGER']}) FROM {table} WHERE {columns['TEXT']} = '{self.region}'"

    def next_query(self, steps: int, advice: str) -> str | None:
        """What a model that cannot read a schema asks next: a guess, unless advice quotes another sum."""
        if self.solved or steps >= _MOST_STEPS:
            return None
        guesses = [guess.format(self.region) for guess in _GUESSES]
        quoted = (f"{start}'{self.region}'" for start in _QUOTED_SUM.findall(advice))
        return next((query for query in quoted if query not in guesses), guesses[steps % len(guesses)])

    def sql(self, query: str) -> str:
        """Run a query on the company's database."""
        return self._execute(query)[1]

    def _execute(self, query: str) -> tuple[list[Any], str]:
        try:
            rows = self._database.execute(query).fetchall()
            output, ok = str(rows), True
        except sqlite3.Error as error:
            rows, output, ok = [], f"Error: {error}", False
        self.solved = rows == [(sum(cents for region, cents in SALES if region == self.region),)]
        self._report({"kind": "tool", "tool": "sql", "input": query, "output": output, "ok": ok})
        return rows, output
