go:
  aliases: [golang]
  extensions: [.go]
  images: [ctrun/go, "golang:1.24"]
  sample: package main; import "fmt"; func main() { fmt.Print(1) }
  # ctrun/go has the standard library compiled. A lone file goes straight to the compiler and the
  # linker; `go build` gets links to the image's cache, since it must be able to write to its own.
  compile:
    - sh
    - -ec
    - |
      packages=/usr/local/lib/ctrun/go-packages
      if [ ! -r $packages ] || [ -e go.mod ] || grep -q '^//go:embed' "$1"; then
          cp -Rsn /usr/local/lib/ctrun/go-cache /tmp 2>/dev/null || true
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
    GOCACHE: /tmp/go-cache
    GOPATH: /tmp/go
    GOTOOLCHAIN: local
  # With any other image, each run compiles what it uses of the standard library.
  limits:
    compile_timeout: 3m
    tmp: 192m
