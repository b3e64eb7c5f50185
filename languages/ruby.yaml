ruby:
  aliases: [rb]
  extensions: [.rb]
  interpreters: ["ruby*"]
  images: [ctrun/ruby, "ruby:3.4-slim"]
  sample: puts 1
  # Output to a pipe would wait in a buffer, and Ruby has no option against that.
  compile: [sh, -c, 'echo "STDOUT.sync = true" >"$0"', "{build}/sync.rb"]
  run: [ruby, "-r{build}/sync.rb", "{file}"]
