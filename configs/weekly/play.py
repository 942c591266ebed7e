"""Plays ten weeks of the example as a scheduler would: `python configs/weekly/play.py [DIR]`.

Each week's report goes to DIR/WEEK, and the history to DIR/history. DIR is reports/weekly unless given.
"""

import os
import subprocess
import sys
from datetime import date
from pathlib import Path

CONFIG = Path(__file__).with_name("config.yaml")
GATE_FAILED = 3


def play(folder: Path) -> None:
    for number in range(1, 11):
        week, sunday = f"2026-W{number:02}", date.fromisocalendar(2026, number, 7)
        print(f"\n=== {week} ===", flush=True)
        command = [sys.executable, "-m", "evalreport", "run", CONFIG, "--run-id", week, "--as-of", str(sunday)]
        command += ["--out", folder / week, "--set", f"history={folder.absolute() / 'history'}"]
        # A PDF takes longer than the rest of a run, so only the two weeks that the docs describe get one.
        command += ["--format", "html,md,pdf" if number in (5, 10) else "html,md"]
        exit_code = subprocess.run(command, env=os.environ | {"WEEK": week}).returncode
        if exit_code not in (0, GATE_FAILED):
            sys.exit(exit_code)


if __name__ == "__main__":
    play(Path(sys.argv[1] if len(sys.argv) > 1 else "reports/weekly"))
