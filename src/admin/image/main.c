/* `ctrun image`: lists, builds and pulls images, with no broker. */
#include <string.h>

#include "admin/image/definition.h"
#include "backend/docker/catalog.h"
#include "backend/docker/pull.h"
#include "backend/docker/reference.h"
#include "base/endpoint.h"
#include "base/listing.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/language.h"
#include "profile/profile.h"

typedef struct {
    bool json;
    const char *base, *tag;
    strlist operands;
    engine *engine;
    catalog *catalog;
    char *docker_config;
} command;

static const option json_option[] = {
    {"json", 0, OPTION_FLAG, offsetof(command, json), NULL, "print JSON"},
    {0},
};

static void command_free(command *c)
{
    strlist_free(&c->operands);
    catalog_free(c->catalog);
    engine_free(c->engine);
    free(c->docker_config);
}

static void warn_of_cluster(void)
{
    autofree char *config = paths_config();
    scoped(profile) p = {0};
    error ignored;
    if (profile_load(&p, config, NULL, &ignored) && p.backend == BACKEND_KUBERNETES)
        say("`ctrun image` works on this machine's Docker, but sandboxes run on Kubernetes, whose "
            "nodes pull for themselves; push ctrun/NAME as %s/NAME",
            p.registry ? p.registry : "REGISTRY");
}

static bool command_open(command *out, const command_line *line, char **argv, size_t operands,
                         error *err)
{
    out->engine = engine_new();
    out->catalog = catalog_new(out->engine);
    out->docker_config = endpoint_docker_config();
    if (!options_parse(out, &out->operands, line, argv, err))
        return false;
    warn_of_cluster();
    return operands_check(&out->operands, operands, operands, line, err);
}

/* `image` is the engine's description, or NULL where there is no such image. */
static cJSON *summarize(const char *name, const cJSON *image)
{
    cJSON *row = cJSON_CreateObject();
    json_set_text(row, "image", name);
    json_set_bool(row, "present", image != NULL);
    json_set_text(row, "id", json_string(image, "Id"));
    json_set(row, "size",
             image ? cJSON_CreateNumber(json_number(image, "Size", 0)) : cJSON_CreateNull());
    json_set_text(row, "source", text_starts_with(name, LOCAL_IMAGE_PREFIX) ? "build" : "pull");
    return row;
}

static cJSON *users_of(cJSON *images, const char *name)
{
    cJSON *languages = json_get(images, name);
    return languages ? languages : cJSON_AddArrayToObject(images, name);
}

/* Every image that has a definition or that a language names, with the languages that name it. */
static cJSON *known_images(error *err)
{
    owned(cJSON) *images = cJSON_CreateObject();
    scoped(strlist) definitions = {0}, languages = {0};
    definition_names(&definitions);
    strlist_each (definition, &definitions) {
        autofree char *name = xformat(LOCAL_IMAGE_PREFIX "%s", definition);
        users_of(images, name);
    }

    autofree char *config = paths_config();
    if (!language_names(&languages, config, err))
        return NULL;
    for (size_t i = 0; i < languages.count; i++) {
        scoped(language) lang = {0};
        if (!language_select(&lang, config, languages.items[i], NULL, bytes_of(""), err))
            return NULL;
        strlist_each (name, &lang.images)
            cJSON_AddItemToArray(users_of(images, name), cJSON_CreateString(lang.name));
    }
    return take(images);
}

static cJSON *list_rows(const command *c, error *err)
{
    owned(cJSON) *images = known_images(err);
    owned(cJSON) *rows = cJSON_CreateArray();
    const cJSON *languages;
    cJSON_ArrayForEach (languages, images) {
        owned(cJSON) *image = catalog_inspect(c->catalog, languages->string, err);
        if (!image && err->code != ERROR_NOT_FOUND)
            return NULL;
        cJSON *row = summarize(languages->string, image);
        json_set(row, "languages", cJSON_Duplicate(languages, true));
        cJSON_AddItemToArray(rows, row);
    }
    return images ? take(rows) : NULL;
}

static int list(char **argv)
{
    static const command_line line = {
        .usage = "image ls [--json]",
        .description = "Lists the images that ctrun can build and those that its languages use.",
        .options = {json_option},
    };
    static const column columns[] = {
        {"IMAGE", "image", COLUMN_PLAIN},
        {"PRESENT", "present", COLUMN_PLAIN},
        {"SIZE", "size", COLUMN_SIZE},
        {"SOURCE", "source", COLUMN_PLAIN},
        {"LANGUAGES", "languages", COLUMN_PLAIN},
        {0},
    };
    scoped(command) c = {0};
    error err;
    owned(cJSON) *rows = command_open(&c, &line, argv, 0, &err) ? list_rows(&c, &err) : NULL;
    if (!rows)
        return listing_fail(&err, c.json);
    listing_print(rows, columns, c.json);
    return 0;
}

static int announce(const command *c, const char *name)
{
    error err;
    owned(cJSON) *image = catalog_inspect(c->catalog, name, &err);
    if (!image || !catalog_check_platform(image, name, &err))
        return listing_fail(&err, c->json);

    owned(cJSON) *row = summarize(name, image);
    if (c->json)
        subcommand_print_json(row);
    else
        say("%s is ready (%s)", name, format_size(json_count(row, "size")).text);
    return 0;
}

static int build(char **argv)
{
    static const option options[] = {
        {"base", 0, OPTION_TEXT, offsetof(command, base), "IMAGE",
         "start from this image, such as a mirror's copy of Debian"},
        {"tag", 't', OPTION_TEXT, offsetof(command, tag), "IMAGE",
         "name it this, not ctrun/DEFINITION"},
        {0},
    };
    static const command_line line = {
        .usage = "image build [OPTIONS] DEFINITION",
        .description = "Builds ctrun/DEFINITION from Debian's image and Debian's packages.",
        .examples = "ctrun image build data-science\n"
                    "ctrun image build python --base mirror.example.com/debian:12-slim",
        .options = {options, json_option},
    };
    scoped(command) c = {0};
    error err;
    if (!command_open(&c, &line, argv, 1, &err))
        return listing_fail(&err, c.json);

    const char *name = c.operands.items[0];
    if (text_starts_with(name, LOCAL_IMAGE_PREFIX))
        name += strlen(LOCAL_IMAGE_PREFIX);
    autofree char *tag = c.tag ? xstrdup(c.tag) : xformat(LOCAL_IMAGE_PREFIX "%s", name);
    build_order order = {name, tag, c.base, c.docker_config};
    if (!definition_build(c.engine, &order, progress_on_stderr(), &err))
        return listing_fail(&err, c.json);
    return announce(&c, tag);
}

static int pull(char **argv)
{
    static const command_line line = {
        .usage = "image pull [--json] IMAGE",
        .description = "Pulls an image, with the credentials that `docker login` saved.",
        .examples = "ctrun image pull python:3.13-slim",
        .options = {json_option},
    };
    scoped(command) c = {0};
    error err;
    if (!command_open(&c, &line, argv, 1, &err) ||
        !pull_image(c.engine, c.operands.items[0], c.docker_config, progress_on_stderr(), &err))
        return listing_fail(&err, c.json);
    return announce(&c, c.operands.items[0]);
}

int main(int argc, char **argv)
{
    static const subcommand subcommands[] = {
        {"ls", list, "list the images that ctrun knows, and which are present"},
        {"build", build, "build one of ctrun's own images"},
        {"pull", pull, "pull an image from its registry"},
        {0},
    };
    (void)argc;
    return subcommand_run("ctrun image", subcommands, NULL, argv);
}
