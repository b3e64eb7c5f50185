#include "base/random.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

random_id random_id_new(void)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        abort();
    random_id id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64, number);
    return id;
}
