javascript:
  aliases: [js, node, nodejs]
  extensions: [.js, .mjs, .cjs]
  interpreters: [node, nodejs]
  images: [ctrun/node, "node:22-slim"]
  run: [node, "{file}"]
  boot:
    # The descriptor's link leads to no path, so Node must not follow it.
    command: [node, --preserve-symlinks-main, /dev/fd/4]
    script: [node.js]
    repl: true
    # What the loader, the C library and Node read as they start.
    unless_env:
      [
        "NODE_*", "UV_*", "LD_*", "GLIBC_*", "MALLOC_*", "LC_*", LANG, "TZ*", HOME, PATH, "ICU_*",
        "OPENSSL_*", "SSL_CERT_*", FORCE_COLOR, NO_COLOR,
      ]
