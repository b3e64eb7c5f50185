/* Kinds of processor, by the names that images use: "amd64", "arm64". */
#pragma once

/* Takes that name or the kernel's, and returns a constant: "unknown" for any other, or for NULL. */
const char *architecture_name(const char *spelling);
/* That of the machine that ctrun runs on. */
const char *own_architecture(void);
