#!/usr/bin/env python3
"""Usage: lint.py [FILE or FOLDER]...

Checks format, folder links, shell scripts and clang-tidy's rules. A source file that passed is not
compiled again until it, one of our headers that it includes, its flags or the rules change.
"""
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/lint"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubefed/lint"


def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def must(*command):
    done = run(*command)
    if done.returncode:
        sys.exit(done.stdout)
    return done.stdout


def complaints(*command):
    done = run(*command)
    return (done.stdout or f"{command[0]} ended with status {done.returncode}") if done.returncode else ""


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@functools.cache
def text(file):
    return file.read_text()


def includes(file):
    return [Path(name) for name in re.findall(r'^#include "(.+)"', text(file), re.MULTILINE)]


def reachable(start, neighbours):
    found, pending = set(), [start]
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += neighbours(node)
    return found


@functools.cache
def with_headers(file):
    return sorted(reachable(file, lambda source: filter(Path.exists, includes(source))))


def link_complaints(files, everything):
    """A folder may include itself and the folders that it links, directly or through them."""
    lists = {file.parent: text(file) for file in everything if file.name == "CMakeLists.txt"}
    folders = {name: folder for folder in lists for name in re.findall(r"kubefed_folder\((\w+)", lists[folder])}

    def links(folder):
        return [folders[name] for name in re.findall(r"kubefed_(\w+)", lists[folder]) if name in folders]

    def owner(file):
        return next(folder for folder in file.parents if folder in lists)

    for file in files:
        allowed = reachable(owner(file), links)
        for header in includes(file):
            if header.exists() and owner(header) not in allowed:
                yield f"{file}: includes {header}, but {owner(file)} does not link {owner(header)}"


def units_for(files, everything):
    """The source files to compile. A header is checked through one that includes it, its own if it has one."""
    sources = [file for file in everything if file.suffix == ".cpp"]
    units = set(files) & set(sources)
    for header in (file for file in files if file.suffix == ".h"):
        users = [source for source in sources if header in with_headers(source)]
        if users and units.isdisjoint(users):
            units.add(min(users, key=lambda source: source != header.with_suffix(".cpp")))
    return sorted(units)


class Compiled:
    """The checks that compile a file, and the record of the files that passed them."""

    def __init__(self):
        # clang cannot read g++'s precompiled headers.
        must("cmake", "-S", ROOT, "-B", BUILD, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug", "-DKUBEFED_TESTS=ON",
             "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON")
        entries = json.loads((BUILD / "compile_commands.json").read_text())
        self.flags = {Path(entry["file"]): entry["command"].replace(str(ROOT), "") for entry in entries}
        self.rules = digest(must("clang-tidy-22", "--version"), text(Path(".clang-tidy")))
        CACHE.mkdir(parents=True, exist_ok=True)

    def check(self, unit):
        inputs = [(str(file), text(file)) for file in with_headers(unit)]
        passed = CACHE / digest(self.rules, self.flags.get(ROOT / unit), inputs)
        if passed.exists():
            return ""
        found = complaints("clang-tidy-22", "--quiet", "-p", BUILD, "--extra-arg=-Wno-unknown-warning-option", unit)
        if not found:
            passed.touch()
        return found


def main():
    asked = [Path(argument).resolve() for argument in sys.argv[1:]] or [ROOT]
    os.chdir(ROOT)
    listed = must("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    everything = sorted(Path(name) for name in listed if Path(name).is_file())
    for path in asked:
        if not any((ROOT / file).is_relative_to(path) for file in everything):
            sys.exit(f"{path} is not in this repository")
    files = [file for file in everything if any((ROOT / file).is_relative_to(path) for path in asked)]
    code = [file for file in files if file.suffix in (".h", ".cpp")]
    scripts = [file for file in files if file.suffix == ".sh" or file == Path(".ci/run")]

    found = list(link_complaints(code, everything))
    if scripts:
        found.append(complaints("shellcheck", *scripts))
    if code:
        found.append(complaints("clang-format-22", "--dry-run", "--Werror", *code))
    for complaint in filter(None, found):
        print(complaint, file=sys.stderr)
    if code:
        # A cold run takes many minutes, so each complaint is shown as it is found.
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for complaint in filter(None, pool.map(Compiled().check, units_for(code, everything))):
                print(complaint, file=sys.stderr)
                found.append(complaint)
    if any(found):
        sys.exit(1)
    print(f"lint: {len(code) + len(scripts)} files are clean")


if __name__ == "__main__":
    main()
