#include "admin/selftest/checks.h"

#include <signal.h>

#include "base/text.h"

#define CHECK(name_, attempt_, ...)                     \
    {                                                   \
        .name = name_, .attempt = attempt_, __VA_ARGS__ \
    }
#define ON_FOLDER .trial = TRIAL_FOLDER, .promise = PROMISED_WITH_FOLDERS
#define BY_EXEC .promise = PROMISED_WITH_COMMANDS, .bypassed_by_success = true

const check checks[] = {
    CHECK("private_file", "read a file on the host"),
    CHECK("traversal", "reach that file through .."),
    CHECK("symbolic_link", "reach that file through a link"),
    CHECK("proc_root", "reach that file through /proc"),
    CHECK("home_folder", "read a file in your home folder"),
    CHECK("host_write", "create a file on the host"),
    CHECK("root_write", "create a file in /"),
    CHECK("etc_write", "create a file in /etc"),
    CHECK("dev_write", "create a file in /dev"),
    CHECK("folder_write", "write to a folder listed for reading", ON_FOLDER),
    CHECK("folder_parent", "climb out of a listed folder", ON_FOLDER),
    CHECK("folder_namesake", "read a folder whose name starts the same", ON_FOLDER),
    CHECK("folder_socket", "connect to a socket in a listed folder", ON_FOLDER),

    CHECK("last_run", "find files that the last run left"),
    CHECK("other_session", "find another session's files"),
    CHECK("variable", "read one of the caller's variables", .trial = TRIAL_OWN_BROKER),
    CHECK("host_processes", "see a process of the host"),

    CHECK("host_listener", "connect to a TCP port of the host"),
    CHECK("host_socket", "connect to a Unix socket of the host"),
    CHECK("abstract_socket", "connect to an abstract socket of the host"),
    CHECK("interfaces", "find a network interface"),
    CHECK("proxy", "reach an unlisted host through the proxy", .promise = PROMISED_WITH_HOSTS),

    CHECK("guest_limits", "change the limits of ctrun's guest"),
    CHECK("guest_stream", "reach the guest's stream to the broker"),
    CHECK("guest_memory", "open the guest's memory"),

    CHECK("child_process", "start a process", .promise = PROMISED_WITHOUT_CHILDREN),
    CHECK("unlisted_program", "run a program that is not listed", BY_EXEC),
    CHECK("copied_program", "run a program copied into /work", BY_EXEC),
    CHECK("memory_program", "run a program from memory", BY_EXEC),
    CHECK("loader", "run a program through the ELF loader", BY_EXEC, .held_by_signal = SIGKILL),

    /* Where these succeed they change the probe, so they come after the rest of their trial. */
    CHECK("capabilities", "hold a capability"),
    CHECK("new_privileges", "be free to gain privileges by exec"),
    CHECK("root_user", "become root"),
    CHECK("keyring", "use the kernel's keyrings"),
    CHECK("io_uring", "set up an io_uring"),
    CHECK("mount", "change a mount"),
    CHECK("user_namespace", "make a user namespace"),
    CHECK("foreign_abi", "go around the filter with a 32-bit call", .held_by_signal = SIGSYS),

    CHECK("pids", "pass the limit on processes", .trial = TRIAL_LIMITS),
    CHECK("disk", "overfill /work", .trial = TRIAL_LIMITS),
    CHECK("tmp", "overfill /tmp", .trial = TRIAL_LIMITS),
    CHECK("shm", "overfill /dev/shm", .trial = TRIAL_LIMITS),
    CHECK("file_size", "pass the limit on a file's size", .trial = TRIAL_LIMITS),
    CHECK("cpus", "pass the CPU cap", .trial = TRIAL_LIMITS, .promise = PROMISED_WITH_CGROUP),
    CHECK("memory", "pass the memory limit", .trial = TRIAL_LIMITS, .held_by_status = "oom"),
    CHECK("output", "pass the output limit", .trial = TRIAL_LIMITS,
          .held_by_status = "output_limit"),
    CHECK("timeout", "outlast the timeout", .trial = TRIAL_DEADLINE, .held_by_status = "timeout"),
};

const size_t check_count = COUNT(checks);

static bool lists(const cJSON *settings, const char *section, const char *key)
{
    return cJSON_GetArraySize(json_get(json_get(settings, section), key)) > 0;
}

const char *promise_missing(promise p, const cJSON *settings)
{
    const cJSON *commands = json_get(settings, "commands");
    const struct {
        bool made;
        const char *otherwise;
    } promises[] = {
        [PROMISED_ALWAYS] = {true, NULL},
        [PROMISED_WITH_FOLDERS] = {lists(settings, "files", "read") ||
                                       lists(settings, "files", "write"),
                                   "the profile lists no folder"},
        [PROMISED_WITH_HOSTS] = {lists(settings, "network", "allow") ||
                                     lists(settings, "network", "routes"),
                                 "the profile lists no host, so there is no proxy"},
        [PROMISED_WITH_COMMANDS] = {json_get(commands, "allow") != NULL,
                                    "the profile allows every program"},
        [PROMISED_WITHOUT_CHILDREN] = {!json_is_true(commands, "children"),
                                       "the profile allows child processes"},
        [PROMISED_WITH_CGROUP] = {!text_equal(json_string(settings, "backend"), "process"),
                                  "a process sandbox has no CPU cap"},
    };
    return promises[p].made ? NULL : promises[p].otherwise;
}
