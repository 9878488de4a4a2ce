"""A task that a scripted model can do only if an earlier run's repair reaches its prompt."""

import json
import re

from tests.support.runs import GOAL, call, outcome, session, user

PATIENCE = 60
MOST_STEPS = 12
GUESS = "SELECT count(*) FROM invoices"
# The model below does not hold this table's name.
REPAIR = "SELECT count(*) FROM billing_invoice_v7"
ERROR = "Error: no such table: invoices"
RESCUED, GAVE_UP = "There are 17.", "I give up."


def teach(client, subject):
    for name in ("earlier", "later"):
        steps = [call(GUESS, ERROR, ok=False)] * 5 + [call(REPAIR, "17")]
        client.send(session(name, user(GOAL), *steps, outcome("success"), subject=subject), wait=True)


def sql(query: str) -> str:
    """Run a query."""
    return "17" if query == REPAIR else ERROR


class Model:
    """Guesses until advice that follows its first call quotes another query. It keeps its `prompts`."""

    def __init__(self, guess=GUESS, quoted=r"SELECT count\(\*\) FROM billing\w+"):
        self.prompts, self.queries = [], []
        self._guess, self._quoted = guess, quoted

    def next(self, prompt):
        """A query, or else the final answer."""
        prompt = prompt if isinstance(prompt, str) else json.dumps(prompt, default=str)
        self.prompts.append(prompt)
        if self.queries and self.queries[-1] != self._guess:
            return None, RESCUED
        if len(self.queries) >= MOST_STEPS:
            return None, GAVE_UP
        # A briefing may quote the repair too, but it is in the first prompt already.
        quotes = re.findall(self._quoted, prompt)[len(re.findall(self._quoted, self.prompts[0])) :]
        self.queries.append(quotes[0] if quotes else self._guess)
        return self.queries[-1], None
