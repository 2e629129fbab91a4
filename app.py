"""The `constel` command: mounts each package's commands."""

import typer

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def main() -> None:
    cli(prog_name="constel")


if __name__ == "__main__":
    main()
