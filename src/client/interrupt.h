/* Ctrl-C and its kin, for a front end that runs in the foreground. */
#pragma once

/* Returns a descriptor that becomes readable on INT, TERM or HUP: a call's `cancel_fd`. If the
 * process is still there a few seconds later, or at a second signal, it exits with 130. */
int interrupt_watch(void);
