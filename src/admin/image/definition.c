#include "admin/image/definition.h"

#include <string.h>

#include "backend/docker/catalog.h"
#include "backend/docker/pull.h"
#include "backend/docker/reference.h"
#include "backend/docker/tar.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"

#define BASE_ARGUMENT "ARG BASE="

extern const embedded_file image_definitions[];

void definition_names(strlist *out)
{
    for (const embedded_file *file = image_definitions; file->name; file++)
        if (text_equal(strchr(file->name, '/'), "/Dockerfile"))
            strlist_adopt(out, xstrndup(file->name, strcspn(file->name, "/")));
}

static bool fail_unknown(error *err, const char *name)
{
    scoped(strlist) names = {0};
    definition_names(&names);
    autofree char *known = strlist_join(&names, ", ");
    return fail(err, ERROR_USAGE, "no image is named \"%s\"; there are: %s", name, known);
}

static char *default_base(const char *dockerfile)
{
    const char *line = strstr(dockerfile, BASE_ARGUMENT);
    const char *value = line ? line + strlen(BASE_ARGUMENT) : "";
    return xstrndup(value, strcspn(value, "\n"));
}

/* The builder would pull it too, but without the user's credentials. */
static bool fetch_base(engine *e, const char *base, const char *docker_config, progress *p,
                       error *err)
{
    owned(catalog) *images = catalog_new(e);
    owned(cJSON) *image = catalog_inspect(images, base, err);
    if (image)
        return catalog_check_platform(image, base, err);
    return err->code == ERROR_NOT_FOUND && pull_image(e, base, docker_config, p, err);
}

static void pack_folder(buffer *tar, const char *name)
{
    autofree tar_file *files = NULL;
    size_t count = 0;
    for (const embedded_file *file = image_definitions; file->name; file++) {
        const char *inside = path_beneath(file->name, name);
        if (!inside)
            continue;
        files = xreallocarray(files, count + 1, sizeof *files);
        files[count++] = (tar_file){
            inside, text_starts_with(file->content.data, "#!") ? 0755 : 0644, file->content};
    }
    tar_pack(tar, files, count);
}

typedef struct {
    progress *listener;
    buffer unfinished; /* a message may end in the middle of a line */
} build_log;

static void build_log_free(build_log *log)
{
    buffer_free(&log->unfinished);
}

/* The builder wraps a step's stderr in these, which a line of progress would show as text. */
static void append_uncoloured(buffer *out, const char *text)
{
    autofree char *without_red = text_replace(text, "\033[91m", "");
    autofree char *plain = text_replace(without_red, "\033[0m", "");
    buffer_append_text(out, plain);
}

static void on_build_message(void *context, const cJSON *message)
{
    build_log *log = context;
    const char *text = json_string(message, "stream");
    append_uncoloured(&log->unfinished, text ? text : "");
    for (const char *end; (end = strpbrk(buffer_text(&log->unfinished), "\r\n"));) {
        size_t size = (size_t)(end - log->unfinished.data);
        if (size > 0)
            progress_report(log->listener, "%.*s", (int)size, log->unfinished.data);
        buffer_consume(&log->unfinished, size + 1);
    }
}

static bool run_builder(engine *e, const build_order *order, const char *base, progress *p,
                        error *err)
{
    scoped(buffer) tar = {0};
    pack_folder(&tar, order->name);
    autofree char *arguments = xformat("{\"BASE\":\"%s\"}", base);
    autofree char *escaped = engine_escape(arguments), *tag = engine_escape(order->tag);
    autofree char *path = xformat("/build?forcerm=1&t=%s&buildargs=%s", tag, escaped);
    scoped(build_log) log = {.listener = p};
    engine_request request = {.method = "POST",
                              .path = path,
                              .tar = buffer_bytes(&tar),
                              .on_message = on_build_message,
                              .context = &log,
                              .waiter = p};
    if (engine_tell(e, &request, err))
        return true;
    return err->code == ERROR_ENGINE &&
           fail(err, ERROR_IMAGE,
                "cannot build %s (%s); the build needs Debian's archive, and a base that has apt",
                order->tag, err->message);
}

bool definition_build(engine *e, const build_order *order, progress *p, error *err)
{
    autofree char *path = xformat("%s/Dockerfile", order->name);
    const embedded_file *dockerfile = embedded_find(image_definitions, path);
    if (!dockerfile)
        return fail_unknown(err, order->name);

    autofree char *base =
        order->base ? xstrdup(order->base) : default_base(dockerfile->content.data);
    scoped(reference) tag = {0};
    return reference_parse(&tag, order->tag, err) &&
           fetch_base(e, base, order->docker_config, p, err) && run_builder(e, order, base, p, err);
}
