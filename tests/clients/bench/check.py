"""Checks that the JSON, the plots and the page in a report's directory are whole, and agree."""

import json
import math
import sys
from pathlib import Path
from xml.etree import ElementTree

directory = Path(sys.argv[1])
results = json.loads((directory / "results.json").read_text())
page = (directory / "report.html").read_text()
figures = {figure["name"]: figure for section in results["sections"] for figure in section["figures"]}

assert (len(results["sections"]), len(figures)) == (6, 17)
assert "SpateDB" in results["spatedb"]["version"] and "SpateDB" not in results["postgres"]["version"]
assert not any(reference in page for reference in ("<script", "src=", "href=", "url("))

for name in [*figures, "summary"]:
    plot = (directory / f"{name}.svg").read_text()
    assert ElementTree.fromstring(plot).tag.endswith("svg") and plot in page, name

for name, figure in figures.items():
    assert figure["rows"], name
    for row in figure["rows"]:
        times = row["spatedb"]["value"] / row["postgres"]["value"]
        assert math.isclose(row["ratio"], 1 / times if row["unit"] == "milliseconds" else times), row

for name, panels in {"checkpoints-saturating": 3, "checkpoints-rate-limited": 3, "beside-load": 2}.items():
    timelines = figures[name]["timelines"]
    events = 3 if name == "beside-load" else 2
    assert [len(timeline["spans"]) for timeline in timelines] == [events] * panels, name
    assert all(timeline["slices"] for timeline in timelines), name
