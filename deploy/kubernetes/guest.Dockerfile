# The image that brings the guest into each pod. Its context is ctrun's libexec/ctrun folder.
FROM scratch
COPY ctrun-guest ctrun-pod /
