/* Errors are returned. A message is one line that gives the cause and then the remedy. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* The values of `error.code` in a result; docs/results.md explains each. */
#define ERROR_CODES(X)                          \
    X(ERROR_INTERNAL, "internal")               \
    X(ERROR_USAGE, "usage")                     \
    X(ERROR_PROFILE, "profile")                 \
    X(ERROR_LANGUAGE, "language")               \
    X(ERROR_NOT_FOUND, "not_found")             \
    X(ERROR_IS_DIRECTORY, "is_directory")       \
    X(ERROR_PERMISSION, "permission_denied")    \
    X(ERROR_DISK_FULL, "disk_full")             \
    X(ERROR_IO, "io")                           \
    X(ERROR_TOO_LARGE, "too_large")             \
    X(ERROR_UNSAFE_FILE, "unsafe_file")         \
    X(ERROR_NO_ENGINE, "engine_unavailable")    \
    X(ERROR_ENGINE_ACCESS, "engine_permission") \
    X(ERROR_ENGINE, "engine")                   \
    X(ERROR_IMAGE, "image")                     \
    X(ERROR_CONFINEMENT, "confinement")         \
    X(ERROR_SANDBOX_LOST, "sandbox_lost")       \
    X(ERROR_SANDBOX_BUSY, "sandbox_busy")       \
    X(ERROR_SESSION, "session")                 \
    X(ERROR_SESSION_LOST, "session_lost")       \
    X(ERROR_PACKAGES, "packages")               \
    X(ERROR_SKILL, "skill")                     \
    X(ERROR_MODEL, "model")                     \
    X(ERROR_AUDIT, "audit")                     \
    X(ERROR_QUOTA, "quota")                     \
    X(ERROR_OVERLOADED, "overloaded")           \
    X(ERROR_BROKER, "broker")                   \
    X(ERROR_PROTOCOL, "protocol")               \
    X(ERROR_DENIED, "denied")                   \
    X(ERROR_CANCELLED, "cancelled")

#define X(symbol, name) symbol,
typedef enum { ERROR_CODES(X) } error_code;
#undef X

/* ctrun's exit code when it, the engine or the usage is at fault. */
enum { EXIT_CTRUN_ERROR = 125 };

typedef struct {
    error_code code;
    char message[1024];
} error;

/* Each fills `err` and returns false, so that a failure is `return fail(...)`. */
PRINTF(3, 4) bool fail(error *err, error_code code, const char *format, ...);
/* Appends ": " and errno's text. ERROR_IO narrows to the code for errno, where there is one. */
PRINTF(3, 4) bool fail_errno(error *err, error_code code, const char *format, ...);
/* Puts context and ": " in front of the message that `err` holds. */
PRINTF(2, 3) bool fail_context(error *err, const char *format, ...);

const char *error_code_name(error_code code);
/* An unknown name gives ERROR_INTERNAL. */
error_code error_code_from_name(const char *name);

/* Writes one line to stderr behind "ctrun: ", with control characters escaped. */
PRINTF(1, 2) void say(const char *format, ...);
/* Says the message and returns EXIT_CTRUN_ERROR. */
int error_report(const error *err);
