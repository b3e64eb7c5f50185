# Python with pip, and the tools that scripts commonly call.
ARG BASE=debian:12-slim
FROM $BASE
COPY packages /etc/ctrun-packages
RUN xargs dpkg --status </etc/ctrun-packages >/dev/null 2>&1 || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends \
        </etc/ctrun-packages && rm -r /var/lib/apt/lists/*; }

# A sandbox's root is read-only, so `pip install --user` cannot harm the system's packages.
RUN rm -f /usr/lib/python3*/EXTERNALLY-MANAGED
# With LANG, every small tool would open a dozen more files.
ENV LC_CTYPE=C.UTF-8
CMD ["python3"]
