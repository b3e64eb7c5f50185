#include "base/listing.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/options.h"
#include "base/result.h"
#include "base/text.h"
#include "base/units.h"

static char *cell_text(const cJSON *row, const column *c)
{
    const cJSON *value = json_get(row, c->key);
    if (!value || cJSON_IsNull(value))
        return xstrdup("-");
    if (cJSON_IsBool(value))
        return xstrdup(cJSON_IsTrue(value) ? "yes" : "no");
    if (c->kind == COLUMN_SIZE)
        return xstrdup(format_size(json_count(row, c->key)).text);

    scoped(strlist) items = {0};
    autofree char *text = cJSON_IsString(value)               ? xstrdup(value->valuestring)
                          : json_strings(&items, row, c->key) ? strlist_join(&items, ", ")
                                                              : json_format(value);
    return text_printable(text);
}

static int characters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

void listing_print(const cJSON *rows, const column *columns, bool as_json)
{
    if (as_json) {
        subcommand_print_json(rows);
        return;
    }

    scoped(strlist) cells = {0};
    size_t across = 0;
    for (; columns[across].heading; across++)
        strlist_add(&cells, columns[across].heading);
    const cJSON *row;
    cJSON_ArrayForEach (row, rows)
        for (size_t i = 0; i < across; i++)
            strlist_adopt(&cells, cell_text(row, &columns[i]));
    if (across == 0)
        return;

    autofree int *widths = xcalloc(across, sizeof *widths);
    for (size_t i = 0; i < cells.count; i++)
        widths[i % across] = MAX(widths[i % across], characters(cells.items[i]));
    for (size_t i = 0; i < cells.count; i++) {
        if (i % across == across - 1)
            puts(cells.items[i]);
        else
            printf("%s%*s", cells.items[i], widths[i % across] - characters(cells.items[i]) + 2,
                   "");
    }
}

int listing_fail(const error *err, bool as_json)
{
    if (!as_json)
        return error_report(err);
    owned(cJSON) *result = result_from_error(err);
    json_write_line(STDOUT_FILENO, result);
    return EXIT_CTRUN_ERROR;
}
