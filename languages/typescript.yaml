typescript:
  aliases: [ts]
  extensions: [.ts, .mts, .cts]
  interpreters: [ts-node, tsx]
  images: [ctrun/node, "node:22-slim"]
  sample: console.log(1)
  # Types are removed, not checked. esbuild makes CommonJS unless the code needs to be a module, as
  # with a top-level await. Without esbuild, Node 22 runs the source itself.
  compile:
    - sh
    - -ec
    - |
      source=$1 build=$2
      if ! command -v esbuild >/dev/null; then
          ln -s "$(realpath "$source")" "$build/main.js"
          exec node --no-warnings -e '
              try { module.constructor.stripTypeScriptTypes(fs.readFileSync(0, "utf8"), {mode: "transform"}) }
              catch (error) { console.error(error.stack.split("\n    at ")[0]); process.exit(1) }' <"$source"
      fi
      ln -s "$PWD/node_modules" "$build/node_modules"
      extension=$(expr "$source" : '.*\(\.[^./]*\)$' || true)
      set -- "$source" --loader:"$extension"=ts --bundle --packages=external --platform=node \
          --target=node18 --keep-names --sourcemap=inline --log-level=error --outfile="$build/main.js"
      esbuild "$@" --format=cjs --log-override:empty-import-meta=error \
          --define:__dirname="\"$PWD\"" 2>/dev/null && exit
      echo '{"type": "module"}' >"$build/package.json"
      exec esbuild "$@" --format=esm
    - sh
    - "{file}"
    - "{build}"
  run:
    - sh
    - -c
    - |
      [ -L "$0" ] && exec node --experimental-transform-types --no-warnings "$0" "$@"
      exec node --enable-source-maps "$0" "$@"
    - "{build}/main.js"
