"""Running the project's programs from a test."""

import json
import subprocess
from pathlib import Path

from support.paths import BUILD

# What a host links with. Before glibc 2.34, threads and dlopen have libraries of their own.
LIBC = ["-lm", "-pthread", "-ldl"]


def run(*command, status=0, timeout=600, **options):
    """Run a command, check its exit status (unless None) and return the finished process."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
        **options,
    )
    assert status in (None, result.returncode), (
        f"{' '.join(words)}\nended with status {result.returncode}, not {status}:\n{result.stderr}"
    )
    return result


def describe(library):
    """What `tinyc-run info` says about it."""
    return json.loads(run(BUILD / "bin" / "tinyc-run", "info", library, "--json").stdout)


def define_flags(defines):
    """The -D arguments that set these config values."""
    return [word for key, value in defines.items() for word in ("-D", f"{key}={json.dumps(value)}")]


def read_log(path, event):
    """The records of one kind, "train" or "eval", in a file written by --log."""
    records = map(json.loads, Path(path).read_text().splitlines())
    return [record for record in records if record["event"] == event]


def kill_after_records(command, log, records, number):
    """Signals a run once its log has that many lines. Returns its exit status."""
    with subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if log.exists() and log.read_bytes().count(b"\n") >= records:
                process.send_signal(number)
                break
    return process.returncode
