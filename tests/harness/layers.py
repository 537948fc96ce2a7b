"""Checks the layers of docs/architecture.md against the #include lines, and two rules of style that a search can."""

import re
from pathlib import Path

from toolchain import finish, tools

root = Path(tools["includes"][0], "cohort")
page = (root.parents[1] / "docs/architecture.md").read_text()
# The first column of the table under "Layers", from the top down.
table = re.findall(r"^\| (.*?) \|", page.split("## Layers")[1].split("\n## ")[0], re.MULTILINE)
folders = [folder for row in table for folder in re.findall(r"`(\w+)/`", row)]
UMBRELLAS = ("cohort.cuh", "gpu.cuh")
STYLE = {
    r"\[[&=]?\](<|\([^()]*\bauto\b)": "NVRTC 13.0 takes a generic lambda for host code; write a function template",
    r"[<,] ?(true|false)[,>][^;]*>[({]|<(true|false)>": "name this choice, with an enum or a tag",
}


def is_for_host(header):
    return re.search(r"^gpu[./]|/host[./]", str(header)) is not None


failures = []
headers = sorted(path.relative_to(root) for path in root.rglob("*.*"))
for header in headers:
    text = (root / header).read_text()
    folder = header.parts[0] if len(header.parts) > 1 else None
    if folder and folder not in folders:
        failures.append(f"{header}: docs/architecture.md does not list {folder}/ among the layers")
        continue
    for included in re.findall(r"#include <cohort/(.*)>", text):
        if "/" not in included:
            if str(header) not in UMBRELLAS:
                failures.append(f"{header}: only an umbrella includes a public header, such as {included}")
        elif is_for_host(included) and not is_for_host(header):
            failures.append(f"{header}: only gpu.cuh brings host code, such as {included}")
        elif folder and included.split("/")[0] not in folders[folders.index(folder) :]:
            failures.append(f"{header}: {included} is in a higher layer")
    if header.suffix == ".cuh" and not is_for_host(header):
        failures += [
            f"{header}: {found[0]}: {rule}" for pattern, rule in STYLE.items() if (found := re.search(pattern, text))
        ]
finish(len(headers), failures)
