#include "batch/meter.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/approval_prompt.h"

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80 };

void meter_init(meter *m, uint64_t size)
{
    bool on_terminal = isatty(STDERR_FILENO);
    *m = (meter){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .on_terminal = on_terminal,
        /* Results that go to the terminal show the progress themselves. */
        .has_bar = on_terminal && !isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb"),
        .started = clock_ms(),
        .size = size,
        .statuses = cJSON_CreateObject(),
    };
}

void meter_free(meter *m)
{
    cJSON_Delete(m->statuses);
}

void meter_count(meter *m, const cJSON *result)
{
    const char *status = json_string(result, "status");
    LOCKED(&m->lock);
    m->results++;
    json_set_number(m->statuses, status, json_number(m->statuses, status, 0) + 1);
}

void meter_advance(meter *m, uint64_t span)
{
    LOCKED(&m->lock);
    m->covered += span;
}

static void erase_bar(const meter *m)
{
    if (m->has_bar)
        fputs("\r\033[K", stderr);
}

/* "164 results in 1.2 s: 160 ok, 3 exit, 1 timeout" */
static void describe(buffer *out, const meter *m)
{
    buffer_printf(out, "%" PRIu64 " result%s in %.1f s", m->results, m->results == 1 ? "" : "s",
                  (double)(clock_ms() - m->started) / 1000);
    for (const cJSON *count = m->statuses->child; count; count = count->next)
        buffer_printf(out, "%s %.0f %s", count == m->statuses->child ? ":" : ",",
                      count->valuedouble, count->string);
}

static void draw_bar(const meter *m)
{
    scoped(buffer) text = {0};
    if (m->size > 0) {
        uint64_t percent = MIN(100 * m->covered / m->size, 100);
        buffer_append_text(&text, "[");
        for (uint64_t i = 0; i < BAR_WIDTH; i++)
            buffer_append_text(&text, i < percent * BAR_WIDTH / 100 ? "#" : ".");
        buffer_printf(&text, "] %3" PRIu64 "%%  ", percent);
    }
    describe(&text, m);

    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, "\r%.*s\033[K", (window.ws_col ? window.ws_col : USUAL_COLUMNS) - 1, text.data);
}

void meter_draw(meter *m)
{
    /* A question holds the lock for as long as a person takes over it. */
    if (m->has_bar && pthread_mutex_trylock(&m->lock) == 0) {
        draw_bar(m);
        pthread_mutex_unlock(&m->lock);
    }
}

void meter_conclude(meter *m)
{
    scoped(buffer) summary = {0};
    describe(&summary, m);
    if (m->on_terminal)
        meter_say(m, summary.data);
}

void meter_say(void *context, const char *notice)
{
    meter *m = context;
    LOCKED(&m->lock);
    erase_bar(m);
    say("%s", notice);
}

bool meter_ask(void *context, const cJSON *question)
{
    meter *m = context;
    LOCKED(&m->lock);
    erase_bar(m);
    return approval_prompt(NULL, question);
}
