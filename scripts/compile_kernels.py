"""Compiles dumped kernels for a GPU that need not be present, and reports spills. See test-vendors.sh."""

import argparse
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

KERNELS = Path(__file__).resolve().parents[1] / "cl"
AMD_LIBRARIES = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/amdgcn/bitcode"


@dataclass
class Compiled:
    source: Path
    errors: str
    spill: str


def entry_of(source: Path) -> str:
    return source.stem.rpartition("-")[0]


def missing_kernels(sources: list[Path]) -> list[str]:
    code = re.sub(r"//.*", "", "\n".join(file.read_text() for file in KERNELS.rglob("*.cl")))
    defined = re.findall(r"\b(?:__)?kernel\s[^;{]*?\bvoid\s+(\w+)", code)
    return sorted(set(defined) - set(map(entry_of, sources)))


def one_of_each_kernel(sources: list[Path]) -> list[Path]:
    return list({entry_of(source): source for source in sources}.values())


def largest(pattern: str, log: str) -> int:
    return max(map(int, re.findall(pattern, log)), default=0)


def run(*command: str | Path) -> tuple[str, str]:
    """Everything that a compiler said, and the same again if it failed."""
    with tempfile.TemporaryDirectory() as outputs:
        done = subprocess.run(command, cwd=outputs, capture_output=True, text=True, check=False)
    log = done.stdout + done.stderr
    return log, f"{log}exit status {done.returncode}" if done.returncode else ""


def compile_for_amd(source: Path, target: str) -> Compiled:
    log, errors = run(
        *("clang-15", "-target", "amdgcn-amd-amdhsa", f"-mcpu={target}", "-cl-std=CL1.2", "-O3", "-w"),
        *(f"--rocm-device-lib-path={AMD_LIBRARIES}", "-Rpass-analysis=kernel-resource-usage", source),
    )
    if not errors and "VGPRs Spill" not in log:
        errors = "the compiler did not report its use of registers"
    registers = largest(r"VGPRs Spill: (\d+)", log)
    scratch = largest(r"ScratchSize \[bytes/lane\]: (\d+)", log)
    return Compiled(source, errors, f"{registers} registers, {scratch} bytes of scratch" if scratch else "")


def compile_for_intel(source: Path, target: str) -> Compiled:
    log, errors = run("ocloc", "compile", "-file", source, "-device", target, "-options", "-cl-std=CL1.2")
    registers = largest(r"spilled around (\d+)", log)
    width = largest(r"compiled SIMD(\d+)", log)
    return Compiled(source, errors, f"{registers} registers at SIMD{width}" if registers else "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", help="an AMD GPU such as gfx90a, or an Intel one such as dg2")
    parser.add_argument("folder", type=Path, help="as filled through CLKIT_DUMP_KERNELS")
    parser.add_argument("--quick", action="store_true", help="only one program of each kernel")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    sources = sorted(options.folder.resolve().glob("*.cl"))
    missing = missing_kernels(sources)
    for kernel in missing:
        print(f"No workload reaches the kernel {kernel}; add one to test/vendors/workloads.cpp")
    if options.quick:
        sources = one_of_each_kernel(sources)
    compile_one = compile_for_amd if options.target.startswith("gfx") else compile_for_intel
    with ThreadPoolExecutor(options.jobs) as pool:
        programs = list(pool.map(lambda source: compile_one(source, options.target), sources))

    failed = [program for program in programs if program.errors]
    spilling = [program for program in programs if program.spill]
    for program in failed:
        print(f"{program.source} does not compile:\n{program.errors}")
    for program in spilling:
        print(f"{program.source.name} spills {program.spill}")
    print(f"{options.target}: {len(programs)} programs, {len(failed)} failed, {len(spilling)} spill")
    return 1 if missing or failed else 0


if __name__ == "__main__":
    sys.exit(main())
