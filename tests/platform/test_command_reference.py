"""The reference in docs/command-line.md is the parser's own words."""

import argparse
from pathlib import Path

from workbench.commands.arguments import COMMANDS

PAGE = Path(__file__).parents[2] / "docs" / "command-line.md"
HEADING = "## Reference\n"


def spelling(action):
    value = "{" + ",".join(action.choices) + "}" if action.choices and not action.metavar else action.metavar
    if not action.option_strings:
        return {"+": f"{value}...", "?": f"[{value}]"}.get(action.nargs, value)
    return (
        action.option_strings[0] if action.nargs == 0 else f"{action.option_strings[0]} {value or action.dest.upper()}"
    )


def section(name, command):
    parser = argparse.ArgumentParser(add_help=False)
    command.add_arguments(parser)
    usage = " ".join(["workbench", name, *(spelling(action) for action in parser._actions if action.required)])
    rows = "".join(f"| `{spelling(action)}` | {action.help} |\n" for action in parser._actions)
    return f"\n### {name}\n\n`{usage}`: {command.help}.\n\n| Argument | Meaning |\n|---|---|\n{rows}"


def reference():
    return "".join(section(name, command) for name, command in COMMANDS.items())


def test_the_reference_has_every_command_and_option_as_the_code_declares_them():
    documented = PAGE.read_text().partition(HEADING)[2]
    assert documented == reference(), f"Renew it with: python -m {__name__}"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(HEADING)[0] + HEADING + reference())
