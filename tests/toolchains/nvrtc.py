"""nvrtc.py TOOLKIT INCLUDE SOURCE OPTION...: compiles every device header, and then SOURCE, with a toolkit's NVRTC.

It needs no GPU. A warning is a failure.
"""
import ctypes
import sys
from pathlib import Path

toolkit, include, source = map(Path, sys.argv[1:4])
[library, *_] = [*toolkit.glob("targets/*/lib/libnvrtc.so.*"), *toolkit.glob("lib*/libnvrtc.so.*")]
ctypes.CDLL(str(max(library.parent.glob("libnvrtc-builtins.so.*"))))  # NVRTC opens it by name alone
nvrtc = ctypes.CDLL(str(library))

toolkit_include = library.parent.parent / "include"
options = ["-std=c++20", f"-I{include}", f"-I{toolkit_include}", f"-I{toolkit_include / 'cccl'}", *sys.argv[4:]]
for_host = {"gpu", "host"}
headers = sorted(
    path for path in include.rglob("*.cuh") if for_host.isdisjoint(path.relative_to(include).with_suffix("").parts)
)
code = "".join(f"#include <{header.relative_to(include)}>\n" for header in headers) + f'#include "{source}"\n'

program = ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), code.encode(), b"all.cu", 0, None, None)
status = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*map(str.encode, options)))

size = ctypes.c_size_t()
nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
log = ctypes.create_string_buffer(size.value)
nvrtc.nvrtcGetProgramLog(program, log)
print(f"{log.value.decode()}{len(headers)} headers and {source.name}: status {status}")
sys.exit(1 if status or log.value else 0)
