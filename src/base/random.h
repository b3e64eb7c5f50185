/* Names that nobody can guess. */
#pragma once

typedef struct {
    char text[17];
} random_id;

/* Sixteen hexadecimal digits from the kernel's generator. */
random_id random_id_new(void);
