shell:
  aliases: [sh, bash]
  extensions: [.sh, .bash]
  interpreters: [sh, bash, dash, ash]
  images: [ctrun/python, "python:3.13-slim"]
  sample: echo 1
  # Outside /work, where `ls` or `git add -A` would find it.
  file: /tmp/ctrun-main.sh
  # Most scripts are written for bash, but small images have only sh.
  run: [sh, -c, 'command -v bash >/dev/null && exec bash "$@"; exec sh "$@"', sh, "{file}"]
