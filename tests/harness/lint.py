"""Runs clang-format and clang-tidy on the given files. clang-tidy sees a header through the sources that include it.

If a header is among them, lookup.py checks all the headers.
"""
import os
from concurrent.futures import ThreadPoolExecutor

import lookup
from toolchain import CLANG_CUDA, CLANG_FLAGS, CLANG_SIMULATOR, arguments, finish, run


def tidy(source):
    language = CLANG_CUDA if source.endswith(".cu") else [] if source.endswith("_gpu.cpp") else CLANG_SIMULATOR
    return run("clang-tidy", "--quiet", source, "--", *CLANG_FLAGS, *language)


sources = [path for path in arguments if path.endswith((".cu", ".cpp"))]
with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", 1))) as pool:
    results = [run("clang-format", "--dry-run", "--Werror", *arguments), *pool.map(tidy, sources)]
failures = {result.stdout for result in results if result.returncode}
if any("include/cohort/" in path for path in arguments):
    failures.update(lookup.problems())
finish(len(arguments), sorted(failures))
