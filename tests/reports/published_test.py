"""The program's reports against the published schema, and its page in a real browser.

published_test.py PROGRAM schema|browser      Exits with 77 where jsonschema or Chromium is missing.
"""

import html
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SKIPPED = 77
NAMES = ['a"b', "</script><img src=x onerror=alert(1)>", "=1+1", "../x'><b>&amp;"]

# The page allows no script, so one around it looks at what the browser made of it.
PROBE = """<!DOCTYPE html><iframe src="page.html" width="1100" height="900"></iframe><pre></pre><script>
onload = () => {
  const page = document.querySelector('iframe').contentDocument;
  const all = selector => [...page.querySelectorAll(selector)];
  const widths = selector => all(selector).map(element => element.getBoundingClientRect().width);
  document.querySelector('pre').textContent = JSON.stringify({
    tags: [...new Set(all('*').map(element => element.localName))],
    requests: page.defaultView.performance.getEntriesByType('resource').length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    headings: all('h2').map(element => element.textContent),
    names: all('#report-1 .nodes td:nth-child(2)').map(element => element.textContent),
    blockTitles: all('#report-1 .plan title').map(element => element.textContent),
    bins: widths('#report-1 .distribution rect'),
    dots: widths('#report-1 .series circle'),
    bars: widths('#report-1 .nodes .track div'),
    blocks: widths('#report-1 .plan rect'),
  });
};
</script>"""


def lapwing(*words, codes=(0,)):
    done = subprocess.run([sys.argv[1], *map(str, words), "--quiet"], capture_output=True, check=False)
    assert done.returncode in codes, done.stderr
    return done.stdout


def document(*words, codes=(0,)):
    return json.loads(lapwing(*words, "--json", "-", codes=codes))


def closed(schema):
    """The same schema, refusing the keys that it does not describe."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | {"additionalProperties": False} if "required" in schema else inner


def check_schema():
    try:
        from jsonschema import Draft202012Validator
    except ImportError:
        sys.exit(SKIPPED)
    schema = json.loads((ROOT / "docs/report.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(closed(schema))

    bench = ["bench", "--iterations", 8]
    comparison = document("compare", "builtin:f32", "builtin:int8", "--max-time", 0.2, codes=(0, 1, 4))
    reports = [
        document(*bench),
        document(*bench, "--profile", "--label", "x", "--rate", 500, "-i", ROOT / "examples/digits/data/sample.png"),
        document(*bench, "builtin:f32", "--profile", "--backend", "scalar", "--threads", 2),
        *document(*bench, "--sweep", "backend=scalar")["reports"],
        comparison["baseline"],
        comparison["candidate"],
    ]
    for report in reports:
        validator.validate(report)

    assert not validator.is_valid(reports[0] | {"timing": {}})
    assert not validator.is_valid(reports[0] | {"undescribed": 1})


def check_browser():
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        sys.exit(SKIPPED)
    report = document("bench", "--profile", "--no-fusion", "--iterations", 50)
    report["label"] = NAMES[1]
    for index, node in enumerate(report["nodes"]):
        node |= {"name": NAMES[index % len(NAMES)], "sources": NAMES, "median_ns": 1000 * (index + 1)}
    for block in report["memory"]["plan"]:
        block["name"] = NAMES[1]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "1.json").write_text(json.dumps(report))
        lapwing("bench", "builtin:f32", "--iterations", 8, "--json", folder / "2.json")
        lapwing("report", folder, "-o", folder / "page.html")
        (folder / "probe.html").write_text(PROBE)
        # Its sandbox needs privileges that containers lack. It opens only these two files, and resolves no host.
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files", "--dump-dom"]
        offline = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
        command = [browser, *flags, *offline, f"--user-data-dir={folder / 'profile'}", (folder / "probe.html").as_uri()]
        dom = subprocess.run(command, capture_output=True, check=True, text=True, timeout=300).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom).group(1)))

    assert not {"script", "img", "b", "link", "iframe"} & set(seen["tags"]), seen["tags"]
    assert seen["requests"] == 0
    assert seen["overflow"] == 0
    assert seen["headings"] == [NAMES[1], "builtin:f32"]
    assert seen["names"] == [node["name"] for node in report["nodes"]]
    assert all(title.startswith(NAMES[1]) for title in seen["blockTitles"])
    assert len(seen["dots"]) == len(report["series_ns"])
    assert len(seen["blocks"]) == len(report["memory"]["plan"])
    assert all(min(seen[shapes]) > 1 for shapes in ["bins", "dots", "blocks"]), seen
    longest = seen["bars"][-1]
    assert longest > 80
    for index, width in enumerate(seen["bars"]):
        assert abs(width - longest * (index + 1) / len(report["nodes"])) < 1, seen["bars"]


if __name__ == "__main__":
    {"schema": check_schema, "browser": check_browser}[sys.argv[2]]()
