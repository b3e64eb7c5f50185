# C and C++.
ARG BASE=debian:12-slim
FROM $BASE
COPY packages /etc/ctrun-packages
RUN xargs dpkg --status </etc/ctrun-packages >/dev/null 2>&1 || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends \
        </etc/ctrun-packages && rm -r /var/lib/apt/lists/*; }

# Parsing the first header is most of the work of compiling a small C++ program. GCC uses these only
# where the flags match those in languages/cpp.yaml.
RUN for name in iostream bits/stdc++.h; do \
        header=$(echo "#include <$name>" | g++ -x c++ -E -H - 2>&1 >/dev/null | sed -n 's/^\. //p') \
        && g++ -x c++-header -std=gnu++20 -O2 -pthread -w "$header" -o "$header.gch" || exit; \
    done
ENV LANG=C.UTF-8
CMD ["bash"]
