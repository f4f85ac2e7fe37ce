"""Run benchmarks, each in a process of its own on one thread, and write what they print into the manual.

python -m benchmarks [NAME...]

A page holds a benchmark's output between `<!-- measured: NAME ARGUMENTS -->` and `<!-- /measured -->`. A NAME
runs all of its blocks, and "NAME ARGUMENTS" runs one. With none given, those of docs/speed.md are run.
"""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"<!-- measured: (.+?) -->\n.*?<!-- /measured -->", re.DOTALL)
THREADS = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


def blocks():
    return {
        command: page
        for page in sorted(DOCS.glob("*.md"))
        for command in BLOCK.findall(page.read_text("utf-8"))
    }


def run(command):
    """Give what the benchmark printed, or None if it failed."""
    name, *arguments = command.split()
    call, lines = [sys.executable, "-u", "-m", f"benchmarks.{name}", *arguments], []
    with subprocess.Popen(call, env=os.environ | THREADS, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            lines.append(line.rstrip())
    return None if process.returncode else "\n".join(lines).strip("\n")


def publish(page, command, output):
    """Markdown tables stand as they are, and anything else as text."""
    body = output if re.search(r"^\| ?:?-+", output, re.MULTILINE) else f"```text\n{output}\n```"
    machine = f"{os.cpu_count()} {platform.machine()} cores under {platform.system()}"
    spelled = f'"{command}"' if " " in command else command
    method = f"From `python -m benchmarks {spelled}`, on {machine}, with Python {platform.python_version()}."
    block = f"<!-- measured: {command} -->\n{body}\n\n{method}\n<!-- /measured -->"
    text = BLOCK.sub(lambda found: block if found[1] == command else found[0], page.read_text("utf-8"))
    page.write_text(text, "utf-8")


def main(names):
    known, failed = blocks(), []
    if unknown := set(names) - {*known, *(command.split()[0] for command in known)}:
        sys.exit(f"no page has a block for {min(unknown)!r}; choose from {', '.join(known)}")
    for command, page in known.items():
        if {command, command.split()[0]} & set(names) or (not names and page.name == "speed.md"):
            print(f"\n== {command} ==", flush=True)
            if (output := run(command)) is None:
                failed.append(command)
            else:
                publish(page, command, output)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
