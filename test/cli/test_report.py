import json
import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from support import bags
from support.cli import psm

pytestmark = pytest.mark.slow

NASTY = "<img src=x onerror=alert(1)>$\\frac{$"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def page(tmp_path_factory, target_model):
    folder = tmp_path_factory.mktemp("report")
    bag = bags.write(folder / "bag", bags.rover(300, 5, ahead_s=0.8))
    done = psm("eval", target_model, bag, "--report", folder / "r.html", "--json")
    return folder / "r.html", json.loads(done.stdout)


def test_the_page_is_whole_and_self_contained(page):
    path, figures = page
    parsed = Page(path.read_text())
    sources = [
        value for _, found in parsed.tags for key, value in found.items() if key in ("src", "href")
    ]
    assert [source[:15] for source in sources] == ["data:image/png;"] * 7
    for text in (
        "predicts better than a linear model",
        "/odom/linear.x",
        f"{figures['error']['model']:.3g}",
    ):
        assert text in parsed.text
    assert figures["targets"]["/odom/linear.x"]["rms_error"] < 0.01


def test_a_browser_shows_every_picture(page, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("no Chromium on the path")
    count = "<script>onload = () => document.title = 'shown ' + [...document.images].filter(i => i.naturalWidth).length</script>"  # noqa: E501
    (tmp_path / "probe.html").write_text(page[0].read_text() + count)
    quiet = "--disable-background-networking", "--disable-component-update", "--no-first-run"
    command = [browser, "--headless", *quiet, *["--no-sandbox"] * (os.geteuid() == 0)]
    command += [f"--user-data-dir={tmp_path}", "--dump-dom", (tmp_path / "probe.html").as_uri()]
    assert "<title>shown 7</title>" in subprocess.check_output(command, text=True, timeout=120)


def test_a_bag_without_the_targets_is_scored(target_model, tmp_path):
    bag = bags.write(tmp_path / "bag", [r for r in bags.rover(100, 5) if r[0] != "/odom"])
    figures = json.loads(
        psm("eval", target_model, bag, "--json", "--report", tmp_path / "r.html").stdout
    )
    assert list(figures["targets"]) == ["/imu/linear_acceleration.x"]
    psm("replay", target_model, bag, "-o", tmp_path / "out")
    assert len(bags.read(tmp_path / "out", "/psm_filter/estimate")[-1].mean) == 3


def test_names_stay_text_and_poor_commands_are_reported(tmp_path):
    make, rows = bags.Messages(), bags.rover(400)
    for index, (topic, now, message) in enumerate(rows):
        if topic == "/joint_states":
            message.name[0] = NASTY
        elif topic == "/cmd_vel":
            rows[index] = topic, now, make.command(bags.TWIST_STAMPED, now, index > 800, 0.0)
    bag, model = bags.write(tmp_path / "bag", rows), tmp_path / "<b>.psm"
    assert "varied too little" in psm("fit", bag, "-o", model, "--quick").stdout
    psm("eval", model, bag, "--report", tmp_path / "r.html")
    parsed = Page((tmp_path / "r.html").read_text())
    for text in (NASTY, "<b>.psm", "varied too little"):
        assert text in parsed.text
    assert not any("onerror" in attributes for _, attributes in parsed.tags)
