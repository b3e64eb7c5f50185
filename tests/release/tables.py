"""ctrun's tables of commands and options, as `--help=json` gives them."""

import json
import subprocess
from functools import cache

from harness import CTRUN


@cache
def help_of(*command):
    return json.loads(subprocess.check_output([CTRUN, *command, "--help=json"]))


def commands(*under):
    """Each command and group, as a tuple of words."""
    for name in help_of(*under)["commands"]:
        yield (*under, name)
        yield from commands(*under, name)


def options_of(*command):
    """Each spelling, with the option's placeholder, or None for a flag."""
    spellings = {"--help": None, "-h": None} | ({} if command else {"--version": None})
    for row in help_of(*command)["options"]:
        spellings[f"--{row['name']}"] = row["value"]
        if row["letter"]:
            spellings[f"-{row['letter']}"] = row["value"]
    return spellings


def unknown_word(words):
    """The first of the words after `ctrun` that is no command or option of its, or None."""
    command, rest = (), list(words)
    while rest and rest[0] in help_of(*command)["commands"]:
        command += (rest.pop(0),)
    options, table = options_of(*command), help_of(*command)
    while rest and (word := rest.pop(0)) != "--":
        if word.startswith("-") and word != "-":
            name = word.partition("=")[0] if word.startswith("--") else word[:2]
            if name not in options:
                return word
            if options[name] and name == word:
                del rest[:1]
        elif not table["usage"] and word.islower():
            return word
        elif table["ends_at_operand"]:
            break
    return None
