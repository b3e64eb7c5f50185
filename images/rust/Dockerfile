# Rust.
ARG BASE=debian:12-slim
FROM $BASE
COPY packages /etc/ctrun-packages
RUN xargs dpkg --status </etc/ctrun-packages >/dev/null 2>&1 || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends \
        </etc/ctrun-packages && rm -r /var/lib/apt/lists/*; }

ENV LANG=C.UTF-8
CMD ["bash"]
