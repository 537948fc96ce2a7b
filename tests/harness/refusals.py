"""Checks that a file compiles as it is, and that with each case switched on its first error is the expected one.

#if CASE_NAME  // error: text of the message || another compiler's text
#if CASE_NAME  // one error: the same, and no other error follows && text that is anywhere in the output
"""

import re
from pathlib import Path
from typing import NamedTuple

from toolchain import arguments, check_syntax, finish, needs_nvcc, prefer_nvcc

CASE = re.compile(r"\s*#\s*(?:if|elif|ifdef) (\w+)\s+// (one )?error: (\S.*?)(?: && (.*))?")
ERROR = re.compile(r"^\S.*?\berror(?: #[\w-]+)? ?: (.*)", re.MULTILINE)

path = Path(arguments[0])
lines = path.read_text().splitlines()
uses_nvcc = prefer_nvcc or path.stem.endswith("_gpu") or needs_nvcc(path.read_text())


class Case(NamedTuple):
    line: int
    name: str
    alone: str
    texts: str
    elsewhere: str

    def matches(self, message):
        return any(expected.strip() in message for expected in self.texts.split(" || "))

    def source(self):
        return f'#define {self.name} 1\n#include "{path}"\n#undef {self.name}\n'


def problem_with(case):
    result = check_syntax(case.source(), gpu_only=uses_nvcc)
    errors = ERROR.findall(result.stdout)
    if result.returncode == 0:
        return f"{case.name} compiles"
    if not errors or not case.matches(errors[0]):
        return f'the first error of {case.name} lacks "{case.texts}"\n{result.stdout}'
    if case.alone and len(errors) > 1:
        return f"{case.name} gives {len(errors)} errors\n{result.stdout}"
    if case.elsewhere not in result.stdout:
        return f'the output of {case.name} lacks "{case.elsewhere}"\n{result.stdout}'
    return None


def passed_together(cases):
    """Most of a compiler's time goes on the headers, so it first gets a copy of the file for each case, all at once."""
    text = path.read_text()
    copies = "".join(
        f'#define {case.name} 1\nnamespace copy_{number} {{\n#line 1 "case_{number}"\n{text}}}\n#undef {case.name}\n'
        for number, case in enumerate(cases)
    )
    output = check_syntax(f'#include "{path}"\n{copies}', gpu_only=uses_nvcc).stdout
    errors = list(ERROR.finditer(output))
    first_errors = {}
    for error, end in zip(errors, [*(error.start() for error in errors[1:]), len(output)]):
        # nvcc names the line that led to an error after it, and g++ before.
        context = output[error.start() : end] if uses_nvcc else output[: error.end()]
        if named := re.findall(r"\bcase_(\d+)", context):
            first_errors.setdefault(cases[int(named[-1])], error[1])
    return {case for case, message in first_errors.items() if case.matches(message)}


plain = check_syntax(f'#include "{path}"\n', gpu_only=uses_nvcc)
if plain.returncode:
    finish(1, [f"{path}: does not compile with no case selected\n{plain.stdout}"])

marked = [(number, CASE.fullmatch(line)) for number, line in enumerate(lines, 1) if re.search("// (one )?error:", line)]
failures = [f"{path}:{number}: write a case as `#if NAME  // error: TEXT`" for number, found in marked if not found]
cases = [Case(number, *found.groups("")) for number, found in marked if found]
passed = passed_together([case for case in cases if not case.alone and not case.elsewhere])
failures += [
    f"{path}:{case.line}: {problem}" for case in cases if case not in passed and (problem := problem_with(case))
]
finish(len(cases), failures if cases else [f"{path}: has no cases"])
