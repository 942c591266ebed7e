"""The `evalreport` command: arguments in, terminal output and an exit code out."""

from evalreport.cli.commands import app


def main() -> None:
    app(prog_name="evalreport")
