# The image of compose/Dockerfile, with kubectl. Choose the version that the cluster has.
ARG SERVE=ctrun/serve
ARG KUBECTL=registry.k8s.io/kubectl:v1.34.3

FROM $KUBECTL AS kubectl

FROM $SERVE
COPY --from=kubectl /bin/kubectl /usr/local/bin/kubectl
