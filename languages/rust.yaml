rust:
  aliases: [rs]
  extensions: [.rs]
  images: [ctrun/rust, "rust:1-slim"]
  sample: fn main() { print!("1"); }
  # Linking the standard library statically would take longer than compiling a small program.
  compile: [rustc, --edition=2021, --crate-name=main, -O, -Cdebug-assertions, -Cprefer-dynamic,
            -Crpath, "{file}", -o, "{build}/main"]
  run: ["{build}/main"]
