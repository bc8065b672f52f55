"""Runs every benchmark, or those named, each in a process of its own. Exits 1 on a missed goal."""

import argparse
import os
import platform
import subprocess
import sys

ALL = (
    *("speed", "quota", "effort", "setup", "deadlines"),
    *("scale", "endurance", "traffic", "rules", "memory"),
)

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ALL))
names = parser.parse_args().names or ALL
if unknown := [name for name in names if name not in ALL]:
    parser.error(f"there is no {unknown[0]}. Choose from {', '.join(ALL)}")

print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}")
failed = []
for name in names:
    print(f"\n## {name}\n", flush=True)
    before = os.getloadavg()[0]
    if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]):
        failed.append(name)
    print(f"\nLoad average: {before:.1f} before, {os.getloadavg()[0]:.1f} after.")
sys.exit(f"\nMissed a goal, or failed: {', '.join(failed)}" if failed else 0)
