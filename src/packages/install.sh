#!/bin/sh
# Installs npm packages into /work, which later sandboxes get read-only as /node_modules.
# Arguments: npm's configuration file, "build" or "no-build", and the packages.
set -eu
config=$1 build=$2
shift 2
set -- -- "$@"
# npm runs the scripts of a dependency from Git whatever it is told.
[ "$build" = build ] || set -- --ignore-scripts --git=false "$@"

project=/work/.project
mkdir -p "$project/node_modules"
npm install --prefix="$project" --userconfig="$config" --no-save --no-package-lock --no-audit \
    --no-fund --no-update-notifier --loglevel=error --fetch-retries=1 \
    --fetch-retry-mintimeout=1000 "$@"

# It records URLs, which may hold credentials.
rm -f "$project/node_modules/.package-lock.json"
find "$project/node_modules" -mindepth 1 -maxdepth 1 -exec mv {} /work \;
rm -r "$project"
chmod -R a+rX /work
