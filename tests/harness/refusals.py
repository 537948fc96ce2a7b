"""Checks that a file compiles as it is, and that with each case switched on its first error is the expected one.

    #if CASE_NAME  // error: text of the message || another compiler's text
    #if CASE_NAME  // one error: the same, and no other error follows && text that is anywhere in the output
"""
import re
from pathlib import Path

from toolchain import arguments, check_syntax, finish, needs_nvcc

path = Path(arguments[0])
text = path.read_text()


def compile_after(preamble):
    return check_syntax(f'{preamble}\n#include "{path}"\n', gpu_only=path.stem.endswith("_gpu") or needs_nvcc(text))


def problem_with(line):
    case = re.fullmatch(r"\s*#\s*(?:if|elif|ifdef) (\w+)\s+// (one )?error: (\S.*?)(?: && (.*))?", line)
    if not case:
        return "write a case as `#if NAME  // error: TEXT`"
    name, alone, texts, elsewhere = case.groups("")
    result = compile_after(f"#define {name} 1")
    if result.returncode == 0:
        return f"{name} compiles"
    errors = re.findall(r"^\S.*?\berror(?: #[\w-]+)? ?: (.*)", result.stdout, re.MULTILINE)
    if not errors or not any(expected.strip() in errors[0] for expected in texts.split(" || ")):
        return f'the first error of {name} lacks "{texts}"\n{result.stdout}'
    if alone and len(errors) > 1:
        return f"{name} gives {len(errors)} errors\n{result.stdout}"
    if elsewhere not in result.stdout:
        return f'the output of {name} lacks "{elsewhere}"\n{result.stdout}'
    return None


plain = compile_after("")
if plain.returncode:
    finish(1, [f"{path}: does not compile with no case selected\n{plain.stdout}"])

cases = [(number, line) for number, line in enumerate(text.splitlines(), 1) if re.search("// (one )?error:", line)]
failures = [f"{path}:{number}: {problem}" for number, line in cases if (problem := problem_with(line))]
finish(len(cases), failures if cases else [f"{path}: has no cases"])
