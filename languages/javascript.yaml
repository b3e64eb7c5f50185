javascript:
  aliases: [js, node, nodejs]
  extensions: [.js, .mjs, .cjs]
  interpreters: [node, nodejs]
  images: [ctrun/node, "node:22-slim"]
  run: [node, "{file}"]
