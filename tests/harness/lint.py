"""Runs clang-format and clang-tidy on the given files. clang-tidy sees a header through the sources that include it.

If a header of the library is among them, lookup.py checks all the headers, and clang-tidy looks into them only from the
folders in BROAD, which between them use every one. That saves a third of the time.
"""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lookup
from toolchain import CLANG_CUDA, CLANG_FLAGS, CLANG_SIMULATOR, arguments, finish, run, tools

BROAD = {"group", "host", "mixed", "ragged", "sim", "toolchains"}
whole_library = any("include/cohort/" in path for path in arguments)

# Other libraries' headers, which take a third of the time unless they are precompiled.
COMMON = [
    "algorithm",
    "functional",
    "numeric",
    "string",
    "vector",
    "cuda/barrier",
    "cuda/functional",
    "cuda/std/array",
    "cuda/std/functional",
    "cuda/std/optional",
    "cuda/std/span",
    "catch2/catch_template_test_macros.hpp",
    "catch2/generators/catch_generators.hpp",
    "catch2/matchers/catch_matchers_string.hpp",
]

with tempfile.TemporaryDirectory() as folder:
    prelude = Path(folder, "prelude.h")
    prelude.write_text("".join(f"#include <{header}>\n" for header in COMMON))
    results = [
        run("clang-format", "--dry-run", "--Werror", *arguments),
        run("clang++-22", *CLANG_FLAGS, *CLANG_CUDA, "-S", "-Xclang", "-emit-pch", prelude, "-o", f"{prelude}.pch"),
    ]

    def tidy(source):
        if source.endswith(".cu"):
            language = [*CLANG_CUDA, "-include-pch", f"{prelude}.pch"]
        else:
            language = [] if source.endswith("_gpu.cpp") else CLANG_SIMULATOR
        if whole_library and Path(source).parent.name not in BROAD:
            language = [*language, "-isystem", tools["includes"][0]]
        return run("clang-tidy", "--quiet", source, "--", *CLANG_FLAGS, *language)

    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "1"))) as pool:
        results += pool.map(tidy, [path for path in arguments if path.endswith((".cu", ".cpp"))])

failures = {result.stdout for result in results if result.returncode}
if whole_library:
    failures.update(lookup.problems())
finish(len(arguments), sorted(failures))
