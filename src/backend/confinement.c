#include "backend/backend.h"

void confinement_copy(confinement *out, const confinement *from)
{
    *out = (confinement){
        .image = xstrdup(from->image),
        .image_id = xstrdup(from->image_id),
        .runtime = xstrdup(from->runtime),
        .limits = from->limits,
    };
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
    *c = (confinement){0};
}
