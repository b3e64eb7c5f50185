/* Seccomp filters, written as tables of rules. The first rule that matches decides. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { TEST_NONE, TEST_EQUAL, TEST_UNEQUAL, TEST_ABOVE } test_kind;

/* Compares `word & mask` with `value`. */
typedef struct {
    test_kind kind;
    uint32_t word, mask, value;
} filter_test;

/* The halves of an argument. The kernel ignores the high half of an int, so a rule must too. */
#define LOW(argument) (offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (argument))
#define HIGH(argument) (LOW(argument) + sizeof(uint32_t))

/* clang-format off */
#define IS(word, value) {TEST_EQUAL, word, UINT32_MAX, value}
#define IS_NOT(word, value) {TEST_UNEQUAL, word, UINT32_MAX, value}
#define IS_ABOVE(word, value) {TEST_ABOVE, word, UINT32_MAX, value}
#define HAS_ALL(word, bits) {TEST_EQUAL, word, bits, bits}
#define HAS_ANY(word, bits) {TEST_UNEQUAL, word, bits, 0}
#define HAS_NONE(word, bits) {TEST_EQUAL, word, bits, 0}
/* clang-format on */

#define FAIL_WITH(number) (SECCOMP_RET_ERRNO | (number))

typedef struct {
    uint32_t call, action;
    filter_test tests[4]; /* all must hold */
} filter_rule;

/* `{0}` is an empty one, which allows everything. */
typedef struct {
    struct sock_filter code[512];
    unsigned short size;
} filter;

/* Shuts out what no table could cover: other ABIs, and system calls newer than the tables. */
void filter_add_unknown(filter *f);
void filter_add(filter *f, const filter_rule *rules, size_t count);

/* Applies to the calling thread and all that it starts, and returns as seccomp(2) does. It does
 * not allocate. */
int filter_install(filter *f, unsigned flags);
