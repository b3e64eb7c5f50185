#include "cli/dry_run.h"

#include "base/text.h"
#include "base/units.h"

PRINTF(2, 3) static void row(const char *label, const char *format, ...)
{
    scoped(buffer) text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    autofree char *printable = text_printable(buffer_text(&text));
    printf("%-11s %s\n", label, printable);
}

static void list_row(const char *label, const cJSON *section, const char *key,
                     const char *if_absent)
{
    scoped(strlist) items = {0};
    json_strings(&items, section, key);
    autofree char *joined = strlist_join(&items, ", ");
    if (items.count > 0 || if_absent)
        row(label, "%s", items.count > 0 ? joined : if_absent);
}

static short_text size_of(const cJSON *limits, const char *key)
{
    return format_size(json_count(limits, key));
}

static void print_confinement(const cJSON *settings)
{
    const cJSON *limits = json_get(settings, "limits"), *commands = json_get(settings, "commands");
    row("timeout", "%s", format_duration(json_count(limits, "timeout")).text);
    row("memory", "%s", size_of(limits, "memory").text);
    row("cpus", "%g", json_number(limits, "cpus", 0));
    row("pids", "%g", json_number(limits, "pids", 0));
    row("writable", "/work %s, /tmp %s, /dev/shm %s; the root is read-only",
        size_of(limits, "disk").text, size_of(limits, "tmp").text, size_of(limits, "shm").text);
    list_row("host read", json_get(settings, "files"), "read", NULL);
    list_row("host write", json_get(settings, "files"), "write", NULL);
    list_row("network", json_get(settings, "network"), "allow", "none");
    list_row("commands", commands, "allow",
             cJSON_IsArray(json_get(commands, "allow")) ? "none" : "any");
    row("privileges", "non-root, no capabilities, no-new-privileges, seccomp");
}

void dry_run_print(const cJSON *result)
{
    const cJSON *report = json_get(result, "dry_run"), *verdict = json_get(report, "verdict");
    row("profile", "%s (tier %g)", json_string(result, "profile"), json_number(result, "tier", 0));
    if (json_string(report, "language"))
        row("language", "%s", json_string(report, "language"));
    if (json_string(report, "image"))
        row("image", "%s%s", json_string(report, "image"),
            json_string(report, "image_id") ? "" : " (not present)");
    list_row("packages", report, "packages", NULL);
    print_confinement(json_get(report, "settings"));
    row("verdict", "%s (%s risk): %s", json_string(verdict, "decision"),
        json_string(verdict, "risk"), json_string(verdict, "reason"));
    if (json_string(verdict, "rule"))
        row("rule", "%s", json_string(verdict, "rule"));

    scoped(strlist) command = {0};
    json_strings(&command, report, "command");
    autofree char *line = text_shell_join(&command), *printable = text_printable(line);
    printf("\n%s\n", printable);
}
