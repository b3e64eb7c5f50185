/* What the back end and ctrun-pod agree on. */
#pragma once

/* A volume that `prepare` fills, and that the other containers get read-only. */
#define POD_FOLDER "/.ctrun"
#define POD_PROGRAM POD_FOLDER "/ctrun-pod"
#define POD_GUEST POD_FOLDER "/ctrun-guest"

/* The kubelet gives every container a file of the node's, with no cap on its size, that anyone may
 * write to and that ends up in the pod's status. It cannot be left out, so it goes in a folder that
 * only root can enter. */
#define POD_PRIVATE_FOLDER POD_FOLDER "/private"
#define POD_TERMINATION_LOG POD_PRIVATE_FOLDER "/termination-log"
