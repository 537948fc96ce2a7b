"""Where the headers and the CMake package of cohort are, for compiling CUDA from Python."""

from importlib.metadata import version
from pathlib import Path

__all__ = ["get_cmake_dir", "get_include"]
__version__: str = version("cohort")

_ROOT = Path(__file__).resolve().parent


def get_include() -> str:
    """The folder for the compiler's -I."""
    return str(_ROOT / "include")


def get_cmake_dir() -> str:
    """The folder for CMake's cohort_DIR."""
    return str(_ROOT / "share" / "cmake" / "cohort")
