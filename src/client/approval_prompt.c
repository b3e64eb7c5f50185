#include "client/approval_prompt.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

static int open_terminal(void)
{
    return open("/dev/tty", O_RDWR | O_CLOEXEC);
}

bool approval_prompt_is_possible(void)
{
    autoclose int terminal = open_terminal();
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}

static void put_line(buffer *out, const char *prefix, const char *text, size_t size)
{
    autofree char *line = xstrndup(text, size), *printable = text_printable(line);
    buffer_printf(out, "%s%s\n", prefix, printable);
}

static void compose(buffer *out, const cJSON *question)
{
    for (const char *line = json_string(question, "action"); line && *line;) {
        size_t size = strcspn(line, "\n");
        put_line(out, "  | ", line, size);
        line += size + (line[size] == '\n');
    }
    autofree char *summary =
        xformat("%s risk under profile %s: %s", json_string(question, "risk"),
                json_string(question, "profile"), json_string(question, "reason"));
    put_line(out, "ctrun: ", summary, strlen(summary));
    buffer_append_text(out, "ctrun: run it? [y/N] ");
}

bool approval_prompt(void *context, const cJSON *question)
{
    (void)context;
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    LOCKED(&one_at_a_time);
    autoclose int terminal = open_terminal();
    scoped(buffer) text = {0};
    compose(&text, question);
    /* What was typed before the question is no answer to it. */
    if (terminal < 0 || tcflush(terminal, TCIFLUSH) < 0 ||
        !file_write_all(terminal, buffer_bytes(&text)))
        return false;

    char reply[64] = "";
    int patience = clock_timeout(clock_ms() + json_count(question, "wait_ms"));
    if (poll(&(struct pollfd){terminal, POLLIN, 0}, 1, patience) <= 0 ||
        read(terminal, reply, sizeof reply - 1) <= 0)
        file_write_all(terminal, bytes_of("\n"));
    reply[strcspn(reply, " \r\n")] = '\0';
    return strcasecmp(reply, "y") == 0 || strcasecmp(reply, "yes") == 0;
}
