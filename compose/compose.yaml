# `ctrun serve` beside the engine whose socket it is given; docs/serve.md has the steps.
services:
  ctrun:
    image: ${CTRUN_IMAGE:-ctrun/serve}
    build:
      context: ..
      dockerfile: compose/Dockerfile
      args:
        BASE: ${CTRUN_BASE:-debian:12-slim}
    command: [ctrun, serve, --listen, "0.0.0.0:8750", --stop-broker]
    ports:
      - 127.0.0.1:${CTRUN_PORT:-8750}:8750
    environment:
      CTRUN_HOME: /var/lib/ctrun
    volumes:
      - state:/var/lib/ctrun
      # Whoever holds this socket is root on the host. No sandbox gets it.
      - ${CTRUN_ENGINE_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # The broker is nobody's child, so something must reap it.
    init: true
    restart: unless-stopped
    # Time for calls to end and for every session to reach the volume.
    stop_grace_period: 3m
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8750/v1/health"]
      interval: 30s

volumes:
  state:
