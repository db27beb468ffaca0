"""One real daemon on the simulated rig, as its clients see it."""

import pytest

from rascan.daemon.access import MAX_BODY_BYTES
from tests.acquisition.homes import simulated_home
from tests.app.daemon.running import Daemon
from tests.waiting import wait_until

SCAN = {"subject": "Confidential-17", "joint": "R-PIP2", "circumference_mm": 62}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(simulated_home(tmp_path_factory.mktemp("daemon") / "home")) as daemon:
        yield daemon
    assert daemon.process.returncode == 0
    assert "scan 20" in daemon.log.read_text() or not list(daemon.home.glob("scans/*"))
    for secret in ("Confidential", daemon.token, "Traceback", "ERROR", "Warning"):
        assert secret not in daemon.log.read_text()


def emission(daemon):
    return daemon.get("status")["laser"]["emission"]


def every_route(daemon):
    for path, methods in daemon.get("openapi.json")["paths"].items():
        yield from ((method, path.format(scan_id="x")) for method in methods)
    yield from (("get", path) for path in ("/", "/main.js", "/api/openapi.json", "/api/none"))


def test_only_the_health_check_answers_without_the_token(daemon):
    revision = daemon.get("status")["archive"]["revision"]
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xe9"}):
        with daemon.client(headers) as stranger:
            answered = [
                path
                for method, path in every_route(daemon)
                if stranger.request(method, path, json=SCAN).status_code != 401
            ]
        assert answered == ["/api/health"]
    assert daemon.get("status")["archive"]["revision"] == revision


def test_the_link_opens_the_page_and_its_cookie_opens_no_record(daemon):
    with daemon.client() as browser:
        assert "rascan bench" in browser.get(daemon.link).text
        assert browser.get("/main.js").status_code == 200
        assert daemon.token not in str(browser.cookies)
        assert browser.get("/api/subjects").status_code == 401
        assert browser.get(f"/api/subjects?token={daemon.token}").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "elsewhere.test"}, 421),
    ],
)
def test_a_wrong_origin_or_host_is_refused_even_with_the_token(daemon, headers, status):
    for method, path in every_route(daemon):
        response = daemon.api.request(method, daemon.url + path, headers=headers, json=SCAN)
        assert response.status_code == status
        assert "access-control-allow-origin" not in response.headers


def test_an_oversized_request_is_refused(daemon):
    notes = {"subject": "P", "notes": "x" * MAX_BODY_BYTES}
    assert daemon.api.post("subjects", json=notes).status_code == 413
    assert daemon.api.post("subjects", content=iter([b"{}"])).status_code == 411


def test_a_whole_visit_through_the_api(daemon):
    first = daemon.post("scans", **SCAN | {"circumference_mm": 65}, visit="a", grade=3)
    assert daemon.post("visits", subject=SCAN["subject"], visit="b")["joints"] == ["R-PIP2"]
    with daemon.stream("events") as events:
        second = daemon.post("scans/next", circumference_mm=60.5, request_id="once")
        assert next(content for name, content in events if name == "scan") == second
    assert daemon.post("scans/next", circumference_mm=60.5, request_id="once") == second
    assert second["comparison"]["verdict"] == "improved"
    assert (
        daemon.get("comparison", baseline=first["id"], followup=second["id"])
        == second["comparison"]
    )
    before, after = daemon.get(f"scans/{second['id']}/pictures", baseline=first["id"])
    assert max(before["curve"]) < max(after["curve"]) == 1
    (waiting,) = daemon.get("grades", subject=SCAN["subject"])[:1]
    assert waiting == {
        "subject": SCAN["subject"],
        "visit": "b",
        "date": second["date"],
        "grades": {"R-PIP2": None},
    }


def test_commands_go_through_it_and_give_the_same_report(daemon, rascan, tmp_path):
    home = ("--home", daemon.home)
    scan = rascan(
        "scan", "Confidential-2", "L-PIP2", "--circumference-mm", 60, *home, "--json"
    ).json
    assert f"scan {scan['id']}: accepted" in daemon.log.read_text()
    assert (
        "not a joint" in rascan("scan", "P", "X", "--circumference-mm", 60, *home, status=1).stderr
    )
    assert rascan("doctor", *home, "--json").json["ok"]
    assert "in use" in rascan("serve", *home, status=1).stderr
    rascan("report", "Confidential-2", "--report", "page.html", *home)
    assert (
        daemon.api.get("report?subject=Confidential-2").text == (tmp_path / "page.html").read_text()
    )


def test_a_model_is_named_and_never_a_path(daemon):
    scan_id = daemon.post("scans", **SCAN, visit="a")["id"]
    query = {"baseline": scan_id, "followup": scan_id, "model": "../home.json"}
    assert daemon.api.get("comparison", params=query).status_code == 404


def test_the_preview_needs_a_viewer_and_ends_with_the_last(daemon):
    assert daemon.api.post("preview", json=SCAN).status_code == 422
    with daemon.stream("preview/frames") as frames:
        assert emission(daemon) == "off"
        with daemon.stream("preview/frames"):
            daemon.post("preview", **SCAN)
        numbers = [next(frames)[1]["number"] for _ in range(10)]
        assert numbers == sorted(set(numbers))
        assert emission(daemon) == "on"
    wait_until(lambda: emission(daemon) == "off")
    assert "last viewer" in daemon.get("status")["preview_ended"]


@pytest.mark.parametrize("way", ["api", "command"])
def test_stop_ends_the_preview(daemon, rascan, way):
    with daemon.stream("preview/frames") as frames:
        daemon.post("preview", **SCAN)
        next(frames)
        daemon.post("stop") if way == "api" else rascan("laser", "off", "--home", daemon.home)
        assert emission(daemon) == "off"
        wait_until(lambda: daemon.get("status")["state"] == "idle")


def test_a_viewer_who_never_reads_holds_up_nobody(daemon):
    with daemon.stalled_viewer(), daemon.stream("preview/frames") as frames:
        daemon.post("preview", **SCAN)
        assert all(next(frames)[0] == "frame" for _ in range(45))
        assert daemon.post("scans", **SCAN, visit="a")["ok"]
