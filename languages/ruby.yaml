ruby:
  aliases: [rb]
  extensions: [.rb]
  interpreters: ["ruby*"]
  images: [ctrun/ruby, "ruby:3.4-slim"]
  # Output to a pipe would wait in a buffer, and Ruby has no option against that.
  run: [sh, -ec, 'echo "STDOUT.sync = true" >"$0"; exec ruby -r"$0" "$@"', "{build}/sync.rb", "{file}"]
