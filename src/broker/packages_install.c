#include "broker/packages_install.h"

#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "broker/channel.h"
#include "broker/tarball.h"
#include "broker/turnstile.h"
#include "egress/egress.h"
#include "wire/fields.h"
#include "wire/tree.h"

#define SCRIPT INSTALLER_FOLDER "/script"
#define CONFIG INSTALLER_FOLDER "/config"
#define MOST_SAID (64 * KIB)
#define MOST_FILE (4 * MIB)
/* MOST_QUOTED leaves room in an error for the words around the installer's. */
enum { MOST_QUOTED = 600, CANCEL_CHECK_MS = 100 };

/* The code's own limits say nothing of what its packages need. */
static const resource_limits installer_limits = {
    .timeout_ms = 15 * 60 * 1000ULL,
    .memory = 4 * GIB,
    .millicpus = 2000,
    .pids = 512,
    .disk = 2 * GIB,
    .tmp = 1536 * MIB,
    .shm = 64 * MIB,
    .file_size = 2 * GIB,
};

typedef struct {
    const installation *job;
    strlist hosts, env;
    audit_subject subject;
    buffer unshown; /* of stdout */
    buffer said;    /* the start of stderr */
    buffer exited;
    cJSON *blocked; /* a result's `blocked_hosts` */
} installer;

static void installer_free(installer *i)
{
    strlist_free(&i->hosts);
    strlist_free(&i->env);
    buffer_free(&i->unshown);
    buffer_free(&i->said);
    buffer_free(&i->exited);
    cJSON_Delete(i->blocked);
}

/* The proxy refuses a private address unless that is listed too, and a user's own index often has
 * one. */
static void add_addresses(strlist *out, const char *rule)
{
    const char *port = strrchr(rule, ':');
    autofree char *name = port ? xstrndup(rule, (size_t)(port - rule)) : xstrdup(rule);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    if (strchr("[*", *name) || getaddrinfo(name, NULL, &hints, &found) != 0)
        return;
    for (const struct addrinfo *a = found; a; a = a->ai_next) {
        char text[NI_MAXHOST];
        if (getnameinfo(a->ai_addr, a->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST) == 0)
            strlist_adopt(out, a->ai_family == AF_INET6 ? xformat("[%s]%s", text, port ? port : "")
                                                        : xformat("%s%s", text, port ? port : ""));
    }
    freeaddrinfo(found);
}

static bool list_hosts(installer *i, error *err)
{
    strlist_each (host, &i->job->index->hosts) {
        /* What is wrong with it may be a password's stray character, so it is not quoted. */
        if (!egress_rule_check(host, err))
            return fail(err, ERROR_PACKAGES,
                        "an index in your settings has no valid host and port");
        strlist_add(&i->hosts, host);
        if (!index_host_is_public(i->job->plan->manager->dialect, host))
            add_addresses(&i->hosts, host);
    }
    return true;
}

static bool send_file(channel *ch, const char *path, bytes content, error *err)
{
    scoped(buffer) entry = {0};
    tree_entry_write(&entry, &(tree_entry){.path = path, .mode = 0600, .size = content.size});
    channel_send(ch, FRAME_ENTRY, buffer_bytes(&entry));
    for (size_t sent = 0; sent < content.size; sent += FRAME_CHUNK) {
        if (!channel_await_room(ch, err))
            return false;
        channel_send(ch, FRAME_CONTENT,
                     (bytes){content.data + sent, MIN(content.size - sent, FRAME_CHUNK)});
    }
    channel_send(ch, FRAME_CONTENT, (bytes){0});
    return true;
}

static bool send_inputs(channel *ch, const installation *job, error *err)
{
    if (!send_file(ch, SCRIPT, package_manager_script(job->plan->manager), err) ||
        !send_file(ch, CONFIG, buffer_bytes(&job->index->config), err))
        return false;
    strlist_each (file, &job->index->files) {
        const char *source = strchr(file, '=');
        autofree char *path = xformat(INSTALLER_FOLDER "/%.*s", (int)(source - file), file);
        scoped(buffer) content = {0};
        if (!file_read(&content, source + 1, MOST_FILE, err))
            return fail(err, ERROR_PACKAGES, "%s; your settings name it", err->message);
        if (!send_file(ch, path, buffer_bytes(&content), err))
            return false;
    }
    channel_send(ch, FRAME_TREE_END, (bytes){0});
    channel_send(ch, FRAME_STDIN, (bytes){0});
    return true;
}

static channel *open_run(const installer *i, sandbox *s, error *err)
{
    const plan *p = i->job->plan;
    scoped(buffer) fields = {0};
    fields_put_text(&fields, "arg", p->manager->interpreter);
    fields_put_text(&fields, "arg", SCRIPT);
    fields_put_text(&fields, "arg", CONFIG);
    fields_put_text(&fields, "arg", p->profile.packages.build ? "build" : "no-build");
    fields_put_list(&fields, "arg", &p->packages);
    fields_put_list(&fields, "env", &i->env);
    fields_put_number(&fields, "timeout_ms", installer_limits.timeout_ms);
    fields_put_number(&fields, "proxy", true);
    return channel_open(s, FRAME_RUN, buffer_bytes(&fields), err);
}

static void show_progress(installer *i, bytes output)
{
    buffer *unshown = &i->unshown;
    buffer_append(unshown, output.data, output.size);
    for (const char *end; (end = memchr(buffer_text(unshown), '\n', unshown->size));) {
        size_t size = (size_t)(end - unshown->data);
        autofree char *line = xstrndup(unshown->data, size);
        autofree char *masked = index_settings_mask(i->job->index, line);
        if (text_starts_with(line, i->job->plan->manager->progress_prefix) &&
            i->job->caller->out.size < MOST_SAID)
            progress_report(&i->job->caller->progress, "%.200s", masked);
        buffer_consume(unshown, size + 1);
    }
    buffer_truncate(unshown, MIN(unshown->size, MOST_SAID));
}

static bool take_frames(installer *i, channel *ch, error *err)
{
    for (frame f; channel_take(ch, &f);) {
        if (f.type == FRAME_STDOUT)
            show_progress(i, f.payload);
        else if (f.type == FRAME_STDERR && i->said.size < MOST_SAID)
            buffer_append(&i->said, f.payload.data, f.payload.size);
        else if (f.type == FRAME_EXITED && i->exited.size == 0)
            buffer_append(&i->exited, f.payload.data, f.payload.size);
        else if (f.type == FRAME_END && !fields_check(f.payload, err))
            return false;
    }
    channel_acknowledge(ch);
    return true;
}

static bool await_end(installer *i, channel *ch, error *err)
{
    uint64_t deadline = clock_ms() + installer_limits.timeout_ms + CHANNEL_PATIENCE_MS;
    while (!ch->ended) {
        if (progress_cancelled(&i->job->caller->progress))
            return caller_fail_cancelled(i->job->caller, err);
        if (clock_ms() > deadline)
            return channel_fail_silent(err);
        if (!channel_flush(ch, err))
            return false;
        poll(&(struct pollfd){ch->signal, POLLIN, 0}, 1, CANCEL_CHECK_MS);
        if (!channel_collect(ch, err) || !take_frames(i, ch, err))
            return false;
    }
    return true;
}

/* On one line. pip ends with what matters, and npm starts with it. */
static char *quote(const installer *i)
{
    autofree char *plain = text_make_plain(buffer_bytes(&i->said));
    autofree char *masked = index_settings_mask(i->job->index, plain);
    scoped(buffer) line = {0};
    for (char *rest = masked, *word; (word = strtok_r(rest, " \t\r\n", &rest));)
        buffer_printf(&line, "%s%s", line.size ? " " : "", word);
    if (line.size <= MOST_QUOTED)
        return buffer_take_text(&line);
    return xformat("%.*s ... %s", MOST_QUOTED / 2, line.data,
                   line.data + line.size - MOST_QUOTED / 2);
}

static bool judge(const installer *i, error *err)
{
    bytes exited = buffer_bytes(&i->exited);
    if (exited.size > 0 && !fields_number(exited, "exit_code") && !fields_number(exited, "signal"))
        return true;
    if (fields_number(exited, "timed_out") || fields_number(exited, "oom_kills"))
        return fail(err, ERROR_PACKAGES, "it needs more than %s or %s; put it in an image",
                    format_duration(installer_limits.timeout_ms).text,
                    format_size(installer_limits.memory).text);

    scoped(strlist) blocked = {0};
    json_strings(&blocked, i->blocked, "blocked_hosts");
    autofree char *words = quote(i);
    if (blocked.count > 0)
        return fail(err, ERROR_PACKAGES,
                    "the proxy blocked %.100s; if the index needs it, add it to CTRUN_INDEX_HOSTS, "
                    "or its address if that is a private one: %s",
                    blocked.items[0], words);
    return fail(err, ERROR_PACKAGES, "%s", words);
}

static bool run_installer(installer *i, sandbox *s, const profile *settings, error *err)
{
    /* An index on the host's loopback interface is reached through the proxy too. */
    strlist_extend(&i->env, &i->job->index->env);
    strlist_set(&i->env, "no_proxy", "");
    strlist_set(&i->env, "NO_PROXY", "");
    owned(grant) *access =
        grant_new(&i->env, i->job->caller, settings, &(strlist){0}, &i->subject, err);
    strlist_set(&i->env, "NODE_OPTIONS", "");
    owned(channel) *ch = access ? open_run(i, s, err) : NULL;
    if (!ch)
        return false;

    gateway_admit(&s->gateway, access);
    bool ended = send_inputs(ch, i->job, err) && await_end(i, ch, err);
    gateway_dismiss(&s->gateway, take(access), false, i->blocked);
    return ended && judge(i, err);
}

static bool install(installer *i, const char *archive, error *err)
{
    const plan *p = i->job->plan;
    broker *b = i->job->caller->broker;
    const profile settings = {
        .backend = p->profile.backend,
        .runtime = p->profile.runtime,
        .limits = installer_limits,
        .commands.children = true,
        .network.allow = i->hosts,
    };
    scoped(sandbox_spec) spec;
    spec_build(&spec, b, &settings, &(language){0});
    spec.confinement.image = xstrdup(p->spec.confinement.image);
    spec.confinement.image_id = xstrdup(p->spec.confinement.image_id);

    owned(sandbox) *s = sandbox_start(b, &spec, err);
    return s && run_installer(i, s, &settings, err) &&
           tarball_save(archive, s, 2 * installer_limits.disk, err);
}

static bool install_in_turn(installer *i, const char *archive, error *err)
{
    caller *c = i->job->caller;
    owned(turn) *mine = turn_await(c->broker->installations, c, (turn_need){0}, err);
    return mine && install(i, archive, err);
}

bool packages_install(const installation *job, const char *archive, error *err)
{
    caller *c = job->caller;
    const plan *p = job->plan;
    random_id own_id = random_id_new();
    const char *run_id = json_string(c->result, "run_id");
    scoped(installer) i = {
        .job = job,
        .subject = {run_id ? run_id : own_id.text, caller_principal(c),
                    json_string(c->request, "session"), p->profile.name},
        .blocked = cJSON_CreateObject(),
    };
    autofree char *specs = text_shell_join(&p->packages);
    autofree char *action = xformat("%s install %s", p->manager->name, specs);
    autofree char *hosts = strlist_join(&job->index->hosts, " ");
    if (!list_hosts(&i, err) || !audit_write_event(c->broker->audit, &i.subject, "packages_install",
                                                   risk_name(RISK_MEDIUM), action, hosts, err))
        return false;

    progress_report(&c->progress, "installing %.200s with %s", specs, p->manager->name);
    return install_in_turn(&i, archive, err) ||
           (err->code != ERROR_CANCELLED && fail_context(err, "cannot install %.100s", specs));
}
