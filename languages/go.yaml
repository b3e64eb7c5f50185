go:
  aliases: [golang]
  extensions: [.go]
  images: [ctrun/go, "golang:1.24"]
  # `go build` cannot use a read-only cache, so a lone file goes straight to the compiler and the
  # linker, with the standard library that ctrun/go has compiled.
  compile:
    - sh
    - -ec
    - |
      packages=/usr/local/lib/ctrun/go-packages
      if [ ! -r $packages ] || [ -e go.mod ] || grep -q '^//go:embed' "$1"; then
          exec go build -ldflags='-s -w' -o "$2/main" "$1"
      fi
      go tool compile -importcfg $packages -p main -complete -dwarf=false -o "$2/main.o" "$1" >&2
      exec go tool link -importcfg $packages -s -w -o "$2/main" "$2/main.o"
    - sh
    - "{file}"
    - "{build}"
  run: ["{build}/main"]
  env:
    CGO_ENABLED: 0
    GOPATH: /tmp/go
    GOTOOLCHAIN: local
