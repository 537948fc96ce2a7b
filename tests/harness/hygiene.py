"""Checks that the headers and ./dev cope with surroundings that are not ours."""

import re
import tempfile
from pathlib import Path

from toolchain import check_syntax, cxx, finish, nvcc, run, tools

include = Path(tools["includes"][0])
headers = sorted(include.rglob("*.cuh"))
failures = []

# Qt's, and those of <windows.h> that libcu++ does not guard against itself.
macros = [
    "slots",
    "signals public",
    "emit",
    "foreach(a, b)",
    "forever",
    "near",
    "far",
    "small char",
    "interface struct",
]
code = "#include <cuda/barrier>\n#include <cuda/std/functional>\n" + "".join(f"#define {macro}\n" for macro in macros)
result = check_syntax(code + "#include <cohort/barrier.cuh>\n#include <cohort/gpu.cuh>\n")
if result.returncode:
    failures.append(f"another library's macros break the headers\n{result.stdout}")

constant = r"^(template <.*\n(?:  requires.*\n)?)?COHORT_CONSTANT .* (\w+)\{\};"
objects = re.findall(constant, "".join(map(Path.read_text, headers)), re.MULTILINE)
plain_objects = sorted({name for template, name in objects if not template} - {"ballot"})
uses = "".join(f"static_assert(sizeof({name}) > 0);\n" for name in plain_objects)
result = check_syntax(f"#include <cohort/cohort.cuh>\nusing namespace cohort;\n{uses}", gpu_only=True)
if result.returncode:
    failures.append(f"a name other than ballot clashes with one of CUDA's\n{result.stdout}")

# What a header brings beside its own topic is part of its interface.
BROUGHT = {
    "histogram": "load store exchange inclusive_scan shuffle broadcast invoke_one sort argsort any_of ballot",
    "select": "shuffle broadcast invoke_one any_of ballot descending plus",
    "sort": "any_of ballot plus",
    "scan": "plus commutative",
    "vote": "plus",
}
for topic, names in BROUGHT.items():
    uses = "".join(f"static_assert(sizeof(cohort::{name}) > 0);\n" for name in names.split())
    result = check_syntax(f"#include <cohort/{topic}.cuh>\n{uses}")
    if result.returncode:
        failures.append(f"{topic}.cuh no longer brings a name\n{result.stdout}")

failures += [
    f"{header}: MSVC has no __attribute__; guard it in arch/config.cuh"
    for header in headers
    if header.name != "config.cuh" and "__attribute__" in header.read_text()
]

with tempfile.TemporaryDirectory() as folder:
    source = Path(folder, "old.cu")
    for header, compiler in [("cohort.cuh", [*nvcc, "-ptx"]), ("sim.hpp", [*cxx, "-x", "c++", "-fsyntax-only"])]:
        source.write_text(f"#include <cohort/{header}>\n")
        output = run(*[word.replace("c++20", "c++17") for word in compiler], source).stdout
        errors = re.findall(r"^\S.*\berror: (.*)", output, re.MULTILINE)
        if len(errors) != 1 or "cohort needs C++20" not in errors[0]:
            failures.append(f"{header} as C++17 gives no single error that asks for C++20\n{output}")

    link = Path(folder, "dev")
    link.symlink_to(include.parent / "dev")
    if f"{include.parent}/" not in run("bash", "-x", link).stdout.replace("\n", "/"):
        failures.append("./dev does not find its project through a link")
    result = run(link, "demo", "a", "b")
    if result.returncode == 0 or "one argument at most" not in result.stdout:
        failures.append(f"./dev demo takes two files\n{result.stdout}")

finish(7 + len(BROUGHT), failures)
