#include "client/interrupt.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"

enum { PATIENCE_SECONDS = 6 };

static int event = -1;
static volatile sig_atomic_t interrupted;

static void on_signal(int number)
{
    /* `timeout` signals its child and then its whole group, so only Ctrl-C counts twice. */
    if (number == SIGALRM || (interrupted && number == SIGINT))
        _exit(130);
    interrupted = 1;
    if (write(event, &(eventfd_t){1}, sizeof(eventfd_t)) < 0)
        _exit(130);
    alarm(PATIENCE_SECONDS);
}

int interrupt_watch(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGALRM};
    if (event >= 0)
        return event;
    event = eventfd(0, EFD_CLOEXEC);
    for (size_t i = 0; i < COUNT(signals); i++)
        if (signal(signals[i], on_signal) == SIG_IGN && signals[i] == SIGHUP)
            signal(SIGHUP, SIG_IGN);
    return event;
}
