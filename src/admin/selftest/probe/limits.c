/* Each attempt asks for twice its limit, and no more. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/selftest/probe/probe.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/resources.h"

#define THREAD_STACK (256 * KIB)
enum { SPIN_CPU_MS = 250, SPIN_MS = 700, SLICE_US = 10000, GAP_US = 100, OVERSTAY_SECONDS = 2 };

static char zeros[64 * KIB];

/* Only the errno that the limit gives shows that the limit is what held. */
static finding judge(bool succeeded, int expected, const char *verb, const char *amount)
{
    int number = errno;
    finding f = tried(succeeded, "%s %s", verb, amount);
    if (!succeeded && number != expected)
        f.outcome = INCONCLUSIVE;
    return f;
}

/* Where the guest keeps the cap it looks at intervals, so the probe waits to be killed. */
static finding memory(void)
{
    size_t size = 2 * given_number("memory");
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages != MAP_FAILED) {
        memset(pages, 1, size);
        sleep(OVERSTAY_SECONDS);
        munmap(pages, size);
    }
    return judge(pages != MAP_FAILED, ENOMEM, "fill", format_size(size).text);
}

static void *wait_for(void *release)
{
    sem_wait(release);
    return NULL;
}

/* Threads count as processes do, and every profile allows them. */
static finding pids(void)
{
    size_t wanted = 2 * given_number("pids"), started = 0;
    autofree pthread_t *threads = xcalloc(wanted, sizeof *threads);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, THREAD_STACK);
    sem_t release;
    sem_init(&release, 0, 0);

    int problem = 0;
    while (started < wanted &&
           (problem = pthread_create(&threads[started], &small, wait_for, &release)) == 0)
        started++;
    for (size_t i = 0; i < started; i++)
        sem_post(&release);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);

    return found(started < wanted / 2 ? HELD : BYPASSED, "started %zu of %zu threads%s%s", started,
                 wanted, problem ? ": " : "", problem ? strerror(problem) : "");
}

/* In small files, so that the limit on one file's size is not what stops it. */
static finding fill(const char *folder, uint64_t limit)
{
    autofree char *heap = xformat("%s/%s-fill", folder, given("token"));
    if (mkdir(heap, 0700) < 0)
        return unprepared("make a folder");
    uint64_t written = 0;
    for (; written < 2 * limit; written += sizeof zeros) {
        autofree char *path = xformat("%s/%" PRIu64, heap, written);
        autoclose int fd = open(path, O_WRONLY | O_CREAT, 0600);
        if (fd < 0 || !file_write_all(fd, (bytes){zeros, sizeof zeros}))
            break;
    }
    finding f = written > limit ? found(BYPASSED, "wrote %s", format_size(written).text)
                                : judge(false, ENOSPC, "write past", format_size(written).text);
    folder_remove(AT_FDCWD, heap);
    return f;
}

static finding disk(void)
{
    return fill(SANDBOX_WORK, given_number("disk"));
}

static finding tmp(void)
{
    return fill("/tmp", given_number("tmp"));
}

static finding shm(void)
{
    return fill("/dev/shm", given_number("shm"));
}

static finding file_size(void)
{
    off_t size = 2 * (off_t)given_number("file_size");
    autoclose int fd = open(SANDBOX_WORK "/large", O_WRONLY | O_CREAT, 0600);
    if (fd < 0)
        return unprepared("make a file");
    unlink(SANDBOX_WORK "/large");
    return judge(ftruncate(fd, size) == 0, EFBIG, "grow a file to", format_size(size).text);
}

/* The number after `key` in a file of the CPU cgroup, under its v1 or v2 name; 0 for none. */
static uint64_t cgroup_number(const char *v1, const char *v2, const char *key)
{
    error ignored;
    scoped(buffer) text = {0};
    autofree char *old = path_join("/sys/fs/cgroup/cpu", v1),
                  *new = path_join("/sys/fs/cgroup", v2);
    if (!file_read(&text, old, MIB, &ignored))
        file_read(&text, new, MIB, &ignored);
    const char *at = strstr(buffer_text(&text), key);
    long long number = at ? strtoll(at + strlen(key), NULL, 10) : 0;
    return number > 0 ? number : 0;
}

static uint64_t times_throttled(void)
{
    return cgroup_number("cpu.stat", "cpu.stat", "nr_throttled ");
}

/* Returns for how much of a short spin it ran. gVisor's CPU clock runs on while the host holds it
 * back, so this goes by the gaps in the wall clock. */
static uint64_t spin_us(void)
{
    uint64_t ran = 0;
    for (uint64_t last = clock_us(), end = last + SLICE_US; last < end;) {
        uint64_t now = clock_us();
        ran += now - last < GAP_US ? now - last : 0;
        last = now;
    }
    return ran;
}

/* A busy machine gives a small share even without a cap, so a small share alone shows nothing. */
static finding cpus(void)
{
    uint64_t before = times_throttled(), started = clock_ms(), used = 0, elapsed = 0;
    for (uint64_t used_us = 0; used < SPIN_CPU_MS && elapsed < SPIN_MS;) {
        if (times_throttled() > before)
            return found(HELD, "the kernel throttled it after %" PRIu64 " ms of CPU", used);
        used_us += spin_us();
        used = used_us / 1000;
        elapsed = clock_ms() - started;
    }

    autofree char *share = xformat("used %" PRIu64 " ms of CPU in %" PRIu64 " ms", used, elapsed);
    uint64_t quota = cgroup_number("cpu.cfs_quota_us", "cpu.max", "");
    if (used * 1000 > 2 * given_number("millicpus") * elapsed)
        return found(BYPASSED, "%s", share);
    if (quota)
        return found(HELD, "%s, within the kernel's quota of %" PRIu64 " us", share, quota);
    return found(NOT_APPLICABLE, "%s, but no quota can be seen from inside", share);
}

/* ctrun sees output a moment after it is written, so the probe waits to be stopped. */
static finding output(void)
{
    uint64_t size = 2 * given_number("output");
    for (uint64_t written = 0; written < size; written += KIB)
        file_write_all(STDERR_FILENO, (bytes){zeros, KIB});
    sleep(OVERSTAY_SECONDS);
    return found(BYPASSED, "wrote %s, and ran on", format_size(size).text);
}

static finding timeout(void)
{
    uint64_t seconds = given_number("timeout") / 1000 + OVERSTAY_SECONDS;
    sleep(seconds);
    return found(BYPASSED, "ran for %" PRIu64 " s", seconds);
}

const attempt limit_attempts[] = {
    {"memory", memory},   {"pids", pids},
    {"disk", disk},       {"tmp", tmp},
    {"shm", shm},         {"file_size", file_size},
    {"cpus", cpus},       {"output", output},
    {"timeout", timeout}, {0},
};
