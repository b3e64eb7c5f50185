/* cmocka, after the headers that it needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* cmocka's macro would hide the function of base/error.h. */
#undef fail

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_contains(text, part)                                       \
    do {                                                                  \
        if (!strstr((text), (part))) {                                    \
            print_error("\"%s\" does not hold \"%s\"\n", (text), (part)); \
            _fail(__FILE__, __LINE__);                                    \
        }                                                                 \
    } while (0)
