"""Checks the code that nvcc makes of each extern "C" kernel against the comments above it.

    // arch: sm_80                       once a file, if not sm_90
    // expect: ptx shfl\\.sync == 5       instructions that match a regular expression; also <= and >=
    // expect: sass SHFL <= 5
    // expect: local == 0                bytes; likewise shared (bytes), barriers (ids) and registers
    // forbid: ^@.*REDUX                 SASS that no kernel of the file may have, those of whole_gpu included
"""
import operator
import re
import tempfile
from pathlib import Path

from toolchain import arguments, finish, nvcc, run, tools

COMPARISONS = {"==": operator.eq, "<=": operator.le, ">=": operator.ge}
RESOURCES = {
    "local": r"(\d+) bytes (?:stack frame|cumulative stack size)",
    "shared": r"(\d+) bytes smem",
    "barriers": r"used (\d+) barriers",
    "registers": r"Used (\d+) registers",
}
EXPECTATION = re.compile(rf"// expect: (?:(ptx|sass) (.+)|({'|'.join(RESOURCES)})) (==|<=|>=) (\d+)$")
KERNEL = re.compile(r'extern "C"\s+__global__\b[^{;]*?\b(?!__)(\w+)\(')


def output_of(*command):
    result = run(*command)
    if result.returncode:
        finish(1, [result.stdout])
    return result.stdout


def by_kernel(text, heading):
    """Cuts text at each heading, whose one group is a kernel's name."""
    pieces = re.split(heading, text)
    return dict(zip(pieces[1::2], pieces[2::2]))


def generate(path, arch):
    """The PTX instructions, the SASS instructions and ptxas's report, each by kernel."""
    with tempfile.TemporaryDirectory() as folder:
        ptx, cubin = Path(folder, "kernels.ptx"), Path(folder, "kernels.cubin")
        output_of(*nvcc, f"-arch={arch}", "-ptx", path, "-o", ptx)
        report = output_of(*nvcc, f"-arch={arch}", "-cubin", "-Xptxas=-v", ptx, "-o", cubin)
        sass = by_kernel(output_of(*tools["nvdisasm"], "--print-code", cubin), r"\.section\s+\.text\.(\w+)")
        functions = by_kernel(re.sub(r"//.*", "", ptx.read_text()), r"\.(?:entry|func)\s+(?:\(.*?\)\s*)?(\w+)")
    return {
        "ptx": {name: re.findall(r"(?:^|(?<=[{;]))\s*([@a-z][^;]*);", code, re.MULTILINE)
                for name, code in functions.items()},
        "sass": {name: re.findall(r"/\*[0-9a-f]{4,}\*/\s+(.*);", code) for name, code in sass.items()},
        "report": by_kernel(report, r"Compiling entry function '(\w+)'"),
    }


def problem_with(comment, kernel, code):
    expectation = EXPECTATION.match(comment.rstrip())
    if not expectation or not kernel:
        return f'cannot read "{comment}", or no extern "C" kernel follows it'
    listing, pattern, resource, comparison, bound = expectation.groups()
    if listing:
        found = sum(1 for instruction in code[listing][kernel[1]] if re.search(pattern, instruction))
    else:
        found = max(map(int, re.findall(RESOURCES[resource], code["report"][kernel[1]])), default=0)
    return None if COMPARISONS[comparison](found, int(bound)) else f"{kernel[1]} has {found} {comment}"


path = Path(arguments[0])
text = path.read_text()
arch = re.search(r"^// arch: (\w+)", text, re.MULTILINE)
code = generate(path, arch[1] if arch else "sm_90")

comments = list(re.finditer(r"// expect:.*", text))
failures = []
for comment in comments:
    if problem := problem_with(comment[0], KERNEL.search(text, comment.end()), code):
        line = text.count("\n", 0, comment.start()) + 1
        failures.append(f"{path}:{line}: {problem}")
forbidden = re.findall(r"// forbid: (.*)", text)
for pattern in forbidden:
    for name, instructions in code["sass"].items():
        failures += [f"{path}: {name} has {found}" for found in instructions if re.search(pattern, found)]
count = len(comments) + len(forbidden)
finish(count, failures if count else [f"{path}: has no expectations"])
