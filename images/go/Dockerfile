# Go, with its standard library compiled.
ARG BASE=debian:12-slim
FROM $BASE
COPY packages /etc/ctrun-packages
RUN xargs dpkg --status </etc/ctrun-packages >/dev/null 2>&1 || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends \
        </etc/ctrun-packages && rm -r /var/lib/apt/lists/*; }

# Where each package's archive is, for the compiler and the linker; see languages/go.yaml.
ENV CGO_ENABLED=0
RUN mkdir -p /usr/local/lib/ctrun \
    && GOCACHE=/usr/local/lib/ctrun/go-cache go list -export \
        -f '{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}' std \
        >/usr/local/lib/ctrun/go-packages
ENV LANG=C.UTF-8
CMD ["bash"]
