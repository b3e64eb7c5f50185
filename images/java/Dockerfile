# Java, with the classes of its compiler archived for a quick start.
ARG BASE=debian:12-slim
FROM $BASE
COPY packages /etc/ctrun-packages
RUN xargs dpkg --status </etc/ctrun-packages >/dev/null 2>&1 || { apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs apt-get install --yes --no-install-recommends \
        </etc/ctrun-packages && rm -r /var/lib/apt/lists/*; }

# The archive holds what one compilation loads. Its flags match those in languages/java.yaml.
COPY Sample.java /tmp/sample/
RUN mkdir -p /usr/local/lib/ctrun && cd /tmp/sample \
    && javac -J-XX:+UseSerialGC -J-XX:ArchiveClassesAtExit=/usr/local/lib/ctrun/javac.jsa \
        -proc:none -encoding UTF-8 -d . Sample.java \
    && rm -r /tmp/sample
ENV LANG=C.UTF-8
CMD ["bash"]
