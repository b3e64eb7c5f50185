#include "base/embed.h"

#include "base/text.h"

const embedded_file *embedded_find(const embedded_file *table, const char *name)
{
    for (; table->name; table++)
        if (text_equal(table->name, name))
            return table;
    return NULL;
}
