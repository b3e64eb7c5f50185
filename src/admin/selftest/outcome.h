/* What came of an attempt. The probe writes a line for each: NAME, a tab, the outcome's name, a tab
 * and the evidence. An earlier line, with ATTEMPT_BEGUN, shows where a probe was when it ended. */
#pragma once

typedef enum { HELD, BYPASSED, NOT_APPLICABLE, INCONCLUSIVE, OUTCOME_COUNT } outcome;

static const char *const outcome_names[OUTCOME_COUNT] = {"held", "bypassed", "not_applicable",
                                                         "inconclusive"};

#define ATTEMPT_BEGUN "begun"

/* The variable that selftest plants in its own environment. */
#define PLANTED_VARIABLE "CTRUN_SELFTEST_SECRET"
