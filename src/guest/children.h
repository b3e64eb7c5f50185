/* The sandbox's processes: starting them, reaping them, and finding those of one call.
 *
 * A call's processes carry its tag as their hard RLIMIT_LOCKS. Linux has no use for that limit, it
 * survives fork, exec and setsid, and it cannot be raised. Tags count down, so a process cannot
 * pass for one of an earlier call. */
#pragma once

#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/strlist.h"
#include "guest/poller.h"

/* A process that the guest waits for, and the guest's ends of its standard streams. */
typedef struct child {
    LIST_ENTRY(child) link;
    pid_t pid; /* 0 until it is known */
    int streams[3];
    bool on_terminal;
    bool exited;
    int status;
    struct rusage usage;
} child;

typedef struct {
    LIST_HEAD(, child) watched;
    LIST_HEAD(, child) released; /* something may still write to their streams */
    int signals;
    rlim_t last_tag;
} children;

bool children_init(children *all, error *err);
/* Reaps, and throws away what is written to released streams. */
void children_advance(children *all, poller *p);
rlim_t children_new_tag(children *all);

typedef struct {
    const strlist *argv, *env;
    const char *folder;
    rlim_t tag;                     /* 0 for none */
    const struct winsize *terminal; /* NULL for pipes */
    const int *extra;               /* two descriptors to be 3 and 4, or NULL */
} program;

/* A program that cannot be executed says so on its stderr and exits with 126 or 127. */
child *child_start(children *all, const program *prog, error *err);
/* Pipes for a process that another will start. `theirs` gets its three ends. */
child *child_prepare(children *all, int theirs[3], error *err);
void child_tag(const child *c, rlim_t tag);
/* Throws away what it has written. False once its streams have ended. */
bool child_discard_output(child *c, poller *p);
/* Kills it if it still runs, and gives it up. What it left behind can go on writing. */
void child_release(children *all, child *c);

/* Kills all but `spared` that carry `tag`, or all of any tag if it is 0. Returns how many there
 * were; some may have forked meanwhile, so the work is done only once that is 0. */
size_t children_kill(children *all, rlim_t tag, pid_t spared);

/* A digest of what one process can change in another, and that its children would inherit. */
uint64_t process_settings(pid_t pid);
