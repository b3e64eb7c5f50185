#include "broker/guest_frame.h"

#include "wire/fields.h"

/* The other codes make promises, such as that nothing ran, on which callers act. */
static bool is_for_guests(error_code code)
{
    static const error_code theirs[] = {
        ERROR_INTERNAL,    ERROR_USAGE,        ERROR_LANGUAGE, ERROR_NOT_FOUND, ERROR_IS_DIRECTORY,
        ERROR_PERMISSION,  ERROR_DISK_FULL,    ERROR_IO,       ERROR_TOO_LARGE, ERROR_UNSAFE_FILE,
        ERROR_CONFINEMENT, ERROR_SANDBOX_BUSY, ERROR_PROTOCOL,
    };
    for (size_t i = 0; i < COUNT(theirs); i++)
        if (theirs[i] == code)
            return true;
    return false;
}

static bool holds_fields(frame_type type)
{
    return type != FRAME_STDOUT && type != FRAME_STDERR && type != FRAME_CONTENT &&
           type != FRAME_RELAY && type != FRAME_CREDIT;
}

/* A missing field reads as zero, so a damaged verdict would pass for success. */
bool guest_frame_check(const frame *f, error *err)
{
    if (!holds_fields(f->type))
        return true;
    if (!fields_are_whole(f->payload))
        return fail(err, ERROR_PROTOCOL, "its %s is malformed", frame_name(f->type));
    error told;
    return fields_check(f->payload, &told) || is_for_guests(told.code) ||
           fail(err, ERROR_PROTOCOL, "it may not report the error \"%s\"",
                error_code_name(told.code));
}
