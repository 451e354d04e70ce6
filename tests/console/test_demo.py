from stream_ad.config import Register
from stream_ad.service.demo.fleet import demo_fleet
from stream_ad.service.demo.past import play_past
from tests.service.rig import START
from tests.web.serving import items


def test_the_demo_has_something_to_show_on_every_page(api, rig):
    fleet = demo_fleet(START, seed=0)
    register = Register(stores={store.name: store.settings for store in fleet})
    list(play_past(rig.database, rig.settings(), register, fleet, START))

    assert all(api.get("/stores").json()["counts"].values())
    assert len([x for x in items(api, "/triage") if x["cost_per_day"]]) >= 2
    assert "silent_meter" in {x["kind"] for x in items(api, "/triage", group="data")}
    assert len({x["month"] for x in items(api, "/waste")}) >= 2
    answers = items(api, "/labels")
    assert {x["verdict"] for x in answers} == {"normal", "anomalous"}
    assert all(x["analyst"] == "simulated analyst" and x["reward"] is not None for x in answers)
