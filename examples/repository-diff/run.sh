#!/bin/sh
# What a coding agent does: copy a repository into a session, test it, change it, and take a diff.
# Usage: run.sh OUTPUT_FOLDER
set -eu
session=example-$$
inside() { ctrun run -s "$session" -w project "$@"; }

ctrun session put "$session" "$(dirname "$0")/project" project
trap 'ctrun session rm "$session"' EXIT
inside sh -c 'git init -q && git add .'

inside python3 -m unittest || echo "The tests fail, so the code gets changed."
inside sed -i 's/(len(values) + 1)/len(values)/' stats.py
inside python3 -m unittest

mkdir -p "$1"
inside git diff >"$1/fix.diff"
cat "$1/fix.diff"
