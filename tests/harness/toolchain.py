"""The compilers of a configured build, for the scripts in this folder: SCRIPT BUILD/toolchain.json ARGUMENT..."""
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

tools = {name: value.split(";") for name, value in json.loads(Path(sys.argv[1]).read_text()).items()}
arguments = [argument for argument in sys.argv[2:] if argument != "--nvcc"]
prefer_nvcc = "--nvcc" in sys.argv


def each(flag, paths):
    return [word for path in paths for word in (flag, path)]


flags = ["-std=c++20", *each("-I", tools["includes"]), *each("-isystem", tools["system_includes"])]
cxx = [*tools["cxx"], *flags, "-pthread", *each("-I", tools["cccl_includes"])]
nvcc = [*tools["nvcc"], *flags, *each("-I", tools["cccl_includes"])]

CLANG_FLAGS = [*flags, *each("-isystem", tools["cccl_includes"]), "-DCOHORT_CHECKS=1", "-Wall", "-Wextra"]
CLANG_CUDA = ["-x", "cuda", f"--cuda-path={tools['cuda_root'][0]}", "--cuda-device-only", "--cuda-gpu-arch=sm_90",
              "-Wno-unknown-cuda-version"]
CLANG_SIMULATOR = ["-DCOHORT_SIM_ARCH=900", "-include", "cohort/sim.hpp"]


def run(*command):
    """The exit status, and stdout and stderr together."""
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          env={**os.environ, "LC_ALL": "C"})


def needs_nvcc(code):
    return re.search(r"#include <(cub/|thrust/|nccl|.*cooperative_groups)|<<<", code) is not None


def check_syntax(code, gpu_only=False):
    """Runs a compiler's front end: g++ with the simulator where that can do, or else nvcc."""
    if "#include <cohort/sim" in code:
        command = [*cxx, "-x", "c++", "-fsyntax-only"]
    elif prefer_nvcc or gpu_only or needs_nvcc(code):
        command = [*nvcc, "-arch=sm_90", "--extended-lambda", "--fdevice-syntax-only", "-ptx", "-o", os.devnull]
    else:
        command = [*cxx, "-x", "c++", "-fsyntax-only", "-Winvalid-pch", "-include", *tools["prelude"]]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source.cu")
        source.write_text(code)
        return run(*command, source)


def finish(checked, failures):
    """Prints the failures and exits: 0 if there were none, 77 (skipped) if there was nothing to check."""
    print(*failures, f"{checked} checked, {len(failures)} wrong", sep="\n")
    sys.exit(1 if failures else 0 if checked else 77)
