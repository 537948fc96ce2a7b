"""Finds calls in the headers' templates for which argument-dependent lookup could choose a user's function."""
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from toolchain import CLANG_CUDA, CLANG_FLAGS, CLANG_SIMULATOR, run, tools

INCLUDE = Path(tools["includes"][0])
[MATH] = INCLUDE.glob("cohort/*/math.cuh")
INTEGER_HELPERS = set(re.findall(r"^COHORT_\w+ \w+ (\w+)\(", MATH.read_text(), re.MULTILINE))
# Operators belong to the user's types, reserved names to CUDA, and the last two can be found no other way.
MEANT = re.compile(r"operator\W+|__\w+|init|make_normal_iterator")
# The dump leaves out the file and the line of a place wherever they are those of the place before.
PLACE = re.compile(r"(?:(/[^:<>, ]+|<[a-z -]+>|line):(\d+)|col):(\d+)")


def open_calls_in(code: str, language: list[str]) -> Iterator[tuple[str, int, int, str]]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.write(code)
        source.flush()
        dump = run("clang++-22", *CLANG_FLAGS, *language, "-fsyntax-only", "-Xclang", "-ast-dump", "-Xclang",
                   "-ast-dump-filter=cohort", source.name)
    if dump.returncode:
        raise SystemExit("\n".join(re.findall(r".*error: .*", dump.stdout)))
    file, line = "", 0
    for node in dump.stdout.splitlines():
        call = re.search(r"\(ADL\) = '([^']+)'", node)
        for number, place in enumerate(PLACE.finditer(node.split("'")[0])):
            file = place[1] if place[1] not in (None, "line") else file
            line = int(place[2] or line)
            if call and number == 0 and not MEANT.fullmatch(call[1]) and call[1] not in INTEGER_HELPERS:
                yield file, line, int(place[3]), call[1]


def open_calls() -> list[tuple[str, int, int, str]]:
    """The file, line, column and name of each, in device code and in the simulator."""
    code = "".join(f"#include <{header.relative_to(INCLUDE)}>\n" for header in sorted(INCLUDE.rglob("*.cuh")))
    planted = "namespace cohort { template <class T> void planted(T x) { unqualified(x); } }\n"
    found = {*open_calls_in(code + planted, CLANG_CUDA), *open_calls_in(code, CLANG_SIMULATOR)}
    if not any(name == "unqualified" for *_, name in found):
        raise SystemExit("clang's dump has changed: a planted call was not found")
    return sorted(call for call in found if call[3] != "unqualified")


def problems() -> list[str]:
    return [f"{file}:{line}:{column}: a user's {name} could be found; qualify the call, as in detail::{name}"
            for file, line, column, name in open_calls()]
