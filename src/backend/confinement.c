#include "backend/backend.h"

#include <string.h>

void confinement_copy(confinement *out, const confinement *from)
{
    *out = (confinement){
        .image = xstrdup(from->image),
        .image_id = xstrdup(from->image_id),
        .runtime = xstrdup(from->runtime),
        .limits = from->limits,
        .layer = {xstrdup(from->layer.id), xstrdup(from->layer.archive),
                  xstrdup(from->layer.folder)},
    };
    strlist_extend(&out->layer.search_paths, &from->layer.search_paths);
    strlist_extend(&out->read, &from->read);
    strlist_extend(&out->write, &from->write);
}

void confinement_free(confinement *c)
{
    free(c->image);
    free(c->image_id);
    free(c->runtime);
    strlist_free(&c->read);
    strlist_free(&c->write);
    free(c->layer.id);
    free(c->layer.archive);
    free(c->layer.folder);
    strlist_free(&c->layer.search_paths);
    *c = (confinement){0};
}

void search_paths_add(strlist *env, const strlist *search_paths)
{
    strlist_each (addition, search_paths) {
        const char *folder = strchr(addition, '=') + 1;
        autofree char *name = xstrndup(addition, (size_t)(folder - 1 - addition));
        const char *old = strlist_get(env, name);
        autofree char *value = old && *old ? xformat("%s:%s", old, folder) : xstrdup(folder);
        strlist_set(env, name, value);
    }
}
