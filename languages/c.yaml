c:
  extensions: [.c]
  images: [ctrun/gcc, "gcc:14"]
  sample: |
    #include <stdio.h>
    int main(void) { puts("1"); }
  compile: [gcc, -x, c, -O2, -pthread, -pipe, -fno-use-linker-plugin, "{file}", -o, "{build}/main", -lm]
  # Output to a pipe would wait in a buffer, and be lost in a crash or a timeout.
  run: [stdbuf, -oL, "{build}/main"]
