#!/bin/sh
# Turns sales.csv into a chart. Usage: run.sh FOLDER
set -eu
here=$(dirname "$0")
out=${1:?usage: run.sh FOLDER}

ctrun exec --profile data-science --file "$here/sales.csv:sales.csv" --out "$out" "$here/chart.py"
ls "$out/figure-1.png"
