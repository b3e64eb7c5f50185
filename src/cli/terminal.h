/* The user's terminal, while a sandbox has one of its own behind it. */
#pragma once

/* Passes every key on, Ctrl-C included, until terminal_restore. Both may be called again. */
void terminal_make_raw(void);
void terminal_restore(void);

/* A descriptor that becomes readable when the terminal is resized. */
int terminal_watch_size(void);
