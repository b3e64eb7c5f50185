# shellcheck shell=bash
# A container engine that answers to this user. Needs apt.sh.

engine_socket=/var/run/docker.sock
engine_log=/var/log/dockerd.log

engine_answers() {
    docker version &>/dev/null
}

engine_answers_root() {
    as_root docker --host "unix://$engine_socket" version &>/dev/null
}

start_engine() {
    say "starting Docker"
    if [[ -d /run/systemd/system ]]; then
        as_root systemctl start docker
        return
    fi

    as_root scripts/lib/start-dockerd $engine_log
    local deadline=$((SECONDS + 60))
    until engine_answers_root; do
        ((SECONDS < deadline)) || die "Docker did not start; its reason is in $engine_log"
        sleep 0.5
    done
}

join_docker_group() {
    local user
    user=$(id -un)
    if [[ " $(id -nG) " == *" docker "* ]]; then
        die "Docker runs but does not answer $user; \`docker version\` says why"
    fi
    if [[ " $(id -nG "$user") " != *" docker "* ]]; then
        say "adding $user to the docker group, whose members can act as root on this machine"
        as_root usermod --append --groups docker "$user"
    fi
    say "this shell is not in the docker group yet: afterwards, log in again or run \`newgrp docker\`"
    restart_with_new_groups
}

ensure_engine() {
    engine_answers && return

    # Starting another engine would not help someone who has chosen one.
    if [[ ${DOCKER_HOST-} ]] && have docker; then
        die "no engine answers at DOCKER_HOST; start that engine, or unset DOCKER_HOST"
    fi
    local context
    context=$(docker context inspect --format '{{.Name}}' 2>/dev/null) || context=default
    if [[ $context != default ]]; then
        die "no engine answers in the Docker context $context; start it, or \`docker context use default\`"
    fi

    if ! engine_answers_root; then
        say "no container engine answers"
        have dockerd || install_docker
        engine_answers_root || start_engine
    fi
    engine_answers || join_docker_group
}

# Docker needs AppArmor's parser wherever the kernel has AppArmor, but only recommends it. From
# Debian 13 on, the client is a package of its own.
install_docker() {
    install_packages docker.io apparmor
    have docker || install_packages docker-cli
}

image_names() {
    basename --multiple images/*/
}
