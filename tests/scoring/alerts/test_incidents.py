from msgspec.structs import replace

from emotrace.schemas.stored.paging import AlertRoute, Silence, StandingAlert
from emotrace.scoring.alerts.incidents import notices_owed

ROUTE = AlertRoute("slack", "", ["stuck"], "", wait_seconds=5)


def alerts(count, **fields):
    return [replace(StandingAlert("agent", f"s{n}", "stuck", "", 100), **fields) for n in range(count)]


def heard(notices, now=110):
    return {each.key: replace(each.incident, sessions=len(each.alerts), sent=now) for each in notices}


def test_an_alert_waits_before_it_calls_anyone():
    assert [len(notices_owed(ROUTE, [], alerts(1), {}, now)) for now in (104, 105)] == [0, 1]


def test_an_incident_is_announced_again_at_ten_times_its_size():
    told = heard(notices_owed(ROUTE, [], alerts(2), {}, 110))
    assert [len(notices_owed(ROUTE, [], alerts(count), told, 900)) for count in (19, 20)] == [0, 1]


def test_alertmanager_is_reminded_each_minute_through_a_silence_too():
    route, told = replace(ROUTE, type="alertmanager"), heard(notices_owed(ROUTE, [], alerts(1), {}, 110))
    assert [len(notices_owed(route, [Silence(999)], alerts(1), told, now)) for now in (169, 170)] == [0, 1]


def test_a_storm_of_troubles_is_twenty_notices_and_one_for_the_rest():
    storm = [alert for number in range(500) for alert in alerts(1, trouble=str(number))]
    notices = notices_owed(ROUTE, [], storm, {}, 110)
    assert [len(each.alerts) for each in notices] == [1] * 20 + [480]
    assert notices_owed(ROUTE, [], storm, heard(notices), 120) == []
    assert [each.status for each in notices_owed(ROUTE, [], [], heard(notices), 130)] == ["cleared"] * 21
