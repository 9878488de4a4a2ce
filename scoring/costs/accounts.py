"""Keep a session's account: each step is charged, and a wasted one to the trouble that the session is in."""

from collections.abc import Container, Sequence

from msgspec.structs import replace

from emotrace.schemas.events import Event
from emotrace.schemas.stored.accounts import Account, Charge, TroubleKind
from emotrace.schemas.stored.troubles import Trouble, Troubles
from emotrace.scoring.costs.prices import listed_dollars
from emotrace.scoring.episode import Observation
from emotrace.scoring.steps.threads import thread_key

_MODELS = 12
_OTHER_MODELS = "(others)"
# Past the first, charges are merged over longer times until they are no more than the second.
_CHARGES = 1_000, 850
_THREADS = 32
# Stored integers have 64 bits.
_MOST_TOKENS = 2**60


def charge(
    account: Account, troubles: Troubles, event: Event, seen: Observation, arrived: float = 0.0
) -> Sequence[Charge]:
    """Take in an event, after `troubles` has. Returns what it spent and wasted, if that is anything."""
    if event.time is not None:
        account.latest = max(min(event.time, arrived) if arrived else event.time, 0.0)
    elif arrived and not (event.imported and account.latest):
        account.latest = arrived
    is_step = event.kind == "tool" or event.kind == "agent"
    spent = _spent(account, event) if event.tokens or event.cost or event.usage else None
    if not (is_step or (spent and event.kind == "outcome")):
        return ()
    total = _charge_for(account, spent.model if spent else None, None, None)
    total.steps += is_step
    if spent:
        add(total, spent)
    elif not (account.pending or seen.wasted or troubles.current):
        return ()
    if not is_step:
        return [spent] if spent else ()
    thread = thread_key(event.thread) if event.thread else 0
    own, earlier = [spent] if spent else [], account.pending.pop(thread, [])
    trouble = troubles.met.get(troubles.current)
    if seen.wasted:
        return own + _waste(account, troubles, trouble, earlier + own, _is_met(troubles, trouble, seen))
    if trouble and _is_met(troubles, trouble, seen):
        _charge_for(account, None, trouble.signature, kind_of(trouble)).count += 1
        forget_troubles(account, troubles.met)
    if event.kind == "agent" and (spent or earlier):
        _hold(account, thread, earlier, spent)
    return own


def forget_troubles(account: Account, kept: Container[str]) -> None:
    """What the other troubles wasted stays, as the waste of none."""
    gone = [each for each in account.charges if each.trouble and each.trouble not in kept]
    for each in gone:
        each.trouble, each.kind, each.count = "", None, 0
    if gone:
        _merge(account)


def kind_of(trouble: Trouble) -> TroubleKind:
    return "loop" if trouble.loop else "test" if trouble.own else "failure"


def add(total: Charge, more: Charge) -> None:
    if total.tokens + total.input + total.output < _MOST_TOKENS:
        total.tokens += more.tokens
        total.input += more.input
        total.output += more.output
        total.cache_read += more.cache_read
        total.cache_write += more.cache_write
        total.unsplit += more.unsplit
        total.unlisted += more.unlisted
    total.count += more.count
    total.steps += more.steps
    total.reported += more.reported
    total.listed += more.listed


def _spent(account: Account, event: Event) -> Charge:
    usage, time = event.usage, account.latest
    spent = Charge(time, time, event.model, tokens=event.tokens or 0)
    if usage and not spent.tokens:
        spent.tokens = usage.input + usage.output
    if event.cost is not None:
        spent.reported = event.cost
    elif usage and (usage.input or usage.output):
        spent.input, spent.output = usage.input, usage.output
        spent.cache_read = min(usage.cache_read, usage.input)
        spent.cache_write = min(usage.cache_write, usage.input - spent.cache_read)
        if (dollars := listed_dollars(spent)) is None:
            spent.unlisted = spent.tokens
        else:
            spent.listed = dollars
    else:
        spent.unsplit = spent.tokens
    return spent


def _is_met(troubles: Troubles, trouble: Trouble | None, seen: Observation) -> bool:
    """Whether this step is one more occurrence of the trouble."""
    if trouble is None or seen.never_ran:
        return False
    if trouble.loop:
        return seen.wasted
    return seen.failed and (failure := troubles.standing) is not None and not failure.since


def _waste(
    account: Account, troubles: Troubles, trouble: Trouble | None, spent: list[Charge], met: bool
) -> list[Charge]:
    signature, kind = (trouble.signature, kind_of(trouble)) if trouble else ("", None)
    wasted = [replace(each, trouble=signature, kind=kind) for each in spent]
    wasted = wasted or [Charge(account.latest, account.latest, "", signature, kind)]
    wasted[-1].steps, wasted[-1].count = 1, int(met)
    forget_troubles(account, troubles.met)
    for each in wasted:
        add(_charge_for(account, each.model if spent else None, signature, kind), each)
    return wasted


def _hold(account: Account, thread: int, earlier: list[Charge], spent: Charge | None) -> None:
    if spent and (same := next((each for each in earlier if each.model == spent.model), None)):
        add(same, spent)
    elif spent and len(earlier) < _MODELS:
        earlier.append(replace(spent))
    if len(account.pending) >= _THREADS:
        del account.pending[next(iter(account.pending))]
    account.pending[thread] = earlier


def _charge_for(account: Account, model: str | None, trouble: str | None, kind: TroubleKind | None) -> Charge:
    """The one that takes a step now. A step that used no model goes with any."""
    time, width = account.latest, account.width
    start = time - time % width
    for each in reversed(account.charges):
        if each.trouble == trouble and start <= each.last < start + width and model in (None, each.model):
            if time > each.last:
                each.last = time
            elif time < each.first:
                each.first = time
            return each
    if model and model != _OTHER_MODELS:
        models = {each.model for each in account.charges}
        if model not in models and len(models) >= _MODELS:
            return _charge_for(account, _OTHER_MODELS, trouble, kind)
    if len(account.charges) >= _CHARGES[0]:
        while len(account.charges) > _CHARGES[1] and account.width < 2**40:
            account.width *= 4
            _merge(account)
    account.charges.append(new := Charge(time, time, model or "", trouble, kind))
    return new


def _merge(account: Account) -> None:
    merged: dict[tuple[float, str, str | None], Charge] = {}
    for each in account.charges:
        if (
            kept := merged.setdefault((each.last // account.width, each.model, each.trouble), each)
        ) is not each:
            add(kept, each)
            kept.first, kept.last = min(kept.first, each.first), max(kept.last, each.last)
    account.charges = list(merged.values())
