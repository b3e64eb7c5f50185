cpp:
  aliases: [c++, cxx]
  extensions: [.cpp, .cc, .cxx, .c++]
  images: [ctrun/gcc, "gcc:14"]
  sample: |
    #include <iostream>
    int main() { std::cout << 1; }
  # images/gcc/Dockerfile precompiles headers with the same -std, -O and -pthread.
  compile: [g++, -x, c++, -std=gnu++20, -O2, -pthread, -pipe, -fno-use-linker-plugin, "{file}",
            -o, "{build}/main"]
  # Output to a pipe would wait in a buffer, and be lost in a crash or a timeout.
  run: [stdbuf, -oL, "{build}/main"]
