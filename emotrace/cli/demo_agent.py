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
_ADVISED_QUERY = re.compile(r'"worked": \[.*?"sql: (SELECT sum.*?) → ')


class Agent:
    """Asked for a region's revenue, it guesses at table names. `report` is given each event as it happens."""

    def __init__(self, region: str, report: Callable[[dict[str, Any]], None]) -> None:
        self.region = region
        self._report = report
        self._database = sqlite3.connect(":memory:")
        self._database.execute("CREATE TABLE ledger_v2 (territory TEXT, net_cents INTEGER)")
        self._database.executemany("INSERT INTO ledger_v2 VALUES (?, ?)", SALES)

    def run(self, queries: Iterator[str]) -> None:
        """Try queries until one gives the true revenue or the steps run out."""
        self._report({"kind": "user", "text": f"What was the revenue of the {self.region} region?"})
        truth = [(sum(cents for region, cents in SALES if region == self.region),)]
        solved = any(self._sql(query) == truth for query in itertools.islice(queries, _MOST_STEPS))
        self._report({"kind": "outcome", "outcome": "success" if solved else "failure"})
        self._database.close()

    def guessing(self) -> Iterator[str]:
        return (guess.format(self.region) for guess in itertools.cycle(_GUESSES))

    def exploring(self) -> Iterator[str]:
        """Guess, and when patience runs out read the schema."""
        yield "SELECT sqlite_version()"
        yield from itertools.islice(self.guessing(), _PATIENCE)
        [(table,)] = self._sql("SELECT name FROM sqlite_master")
        columns = dict(self._sql(f"SELECT type, name FROM pragma_table_info('{table}')"))
        yield f"SELECT sum({columns['INTEGER']}) FROM {table} WHERE {columns['TEXT']} = '{self.region}'"

    def advised(self, look_up_advice: Callable[[], str]) -> Iterator[str]:
        """Guess, unless advice quotes a sum that worked: then ask that of its own region."""
        for guess in self.guessing():
            worked = _ADVISED_QUERY.search(look_up_advice())
            yield re.sub(r"'\w+'", f"'{self.region}'", worked[1]) if worked else guess

    def _sql(self, query: str) -> list[Any]:
        try:
            rows = self._database.execute(query).fetchall()
            output, ok = str(rows), True
        except sqlite3.Error as error:
            rows, output, ok = [], str(error), False
        self._report({"kind": "tool", "tool": "sql", "input": query, "output": output, "ok": ok})
        return rows
