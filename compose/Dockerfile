# ctrun, built from this checkout. A BASE that already holds the packages needs no network.
ARG BASE=debian:12-slim

FROM $BASE AS runtime
COPY compose/packages /etc/ctrun-packages
RUN xargs dpkg --status </etc/ctrun-packages >/dev/null 2>&1 || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends \
        </etc/ctrun-packages && rm -r /var/lib/apt/lists/*; }

FROM $BASE AS build
COPY scripts/lists/build.packages /etc/ctrun-packages
RUN xargs dpkg --status </etc/ctrun-packages >/dev/null 2>&1 || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends \
        </etc/ctrun-packages; }
COPY . /source
RUN cmake -S /source -B /build -G Ninja -DBUILD_TESTING=OFF \
    && cmake --build /build --parallel "$(nproc)" \
    && cmake --install /build --prefix /installed --strip

FROM runtime
COPY --from=build /installed /usr/local
