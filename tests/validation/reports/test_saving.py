import dataclasses
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from closedform import InputError
from tests.validation.reports.examples import failed, nested, passed, row
from validation import Report
from validation.reports.record import Diagnostics

VERSION_1 = Path(__file__).with_name("version-1.json")


def test_json_is_strict_and_round_trips(tmp_path):
    nested().save(tmp_path / "r.json")
    document = json.loads((tmp_path / "r.json").read_text(), parse_constant=pytest.fail)
    assert (document["format"], document["version"]) == ("closedform-report", 1)
    assert Report.load(tmp_path / "r.json") == nested()


def test_numpy_numbers_and_nan_can_be_saved(tmp_path):
    run = Diagnostics(chains=np.int64(4), draws=9, ess=np.float32(2.5), rhat=np.float64("nan"))
    dataclasses.replace(passed(), diagnostics=run).save(tmp_path / "r.json")
    loaded = Report.load(tmp_path / "r.json").diagnostics
    assert (loaded.chains, loaded.ess, np.isnan(loaded.rhat)) == (4, 2.5, True)


def test_a_stored_version_1_file_still_loads():
    report = Report.load(VERSION_1)
    assert [part.verdict for part in report.parts] == ["pass", "fail", "inconclusive"]
    assert report.parts[1].findings[0].interval == (0.84, 0.9)
    assert report.parts[1].rows[1].exact_sd == np.inf
    assert report.parts[0].resolution.scale == 0.085


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ("closedform-report", "other", "lacks"),
        ('"verdict": "fail"', '"verdict": "fine"', "report.verdict cannot be 'fine'"),
        ('"chains": 4', '"chains": "four"', r"parts\[0\].diagnostics.chains"),
        ('"summary"', '"other"', "lacks 'summary'"),
        ("{", "[", "Cannot read"),
    ],
)
def test_a_foreign_or_damaged_file_gets_a_message(tmp_path, old, new, message):
    (tmp_path / "r.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Report.load(tmp_path / "r.json")


@pytest.mark.parametrize("name", ["r.txt", "absent/r.json", "folder.json"])
def test_a_path_that_cannot_work_is_refused(tmp_path, name):
    (tmp_path / "folder.json").mkdir()
    with pytest.raises(InputError, match=name.rpartition("/")[2]):
        passed().save(tmp_path / name)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_write_that_stops_halfway_leaves_the_old_file_alone(tmp_path, monkeypatch, error):
    def write_half(path, text, **options):
        path.write_bytes(text[:20].encode())
        raise error

    passed().save(tmp_path / "r.json")
    monkeypatch.setattr(Path, "write_text", write_half)
    with pytest.raises((KeyboardInterrupt, InputError)):
        failed().save(tmp_path / "r.json")
    assert [path.name for path in tmp_path.iterdir()] == ["r.json"]
    assert Report.load(tmp_path / "r.json") == passed()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_html(tmp_path):
    name = '<script>x</script><i a="&amp;">'
    report = nested([failed(name, name)], name=name)
    report.save(tmp_path / "r.html")
    for html in [report._repr_html_(), (tmp_path / "r.html").read_text()]:
        page = Page(html)
        assert not {"script", "i", "link"} & set(page.tags)
        assert page.text.count(name) >= 5


def test_a_page_has_every_row_and_a_notebook_only_the_worst(tmp_path):
    report = passed(rows=[row(f"w[{i}]", 0.0, 1.0, shift=1 / (i + 1)) for i in range(100)])
    report.save(tmp_path / "r.html")
    assert "w[99]" in (tmp_path / "r.html").read_text()
    assert "w[99]" not in report._repr_html_()
