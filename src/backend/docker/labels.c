#include "backend/docker/labels.h"

#include "backend/docker/engine.h"

cJSON *labels_add(cJSON *request, const backend_identity *identity)
{
    cJSON *labels = cJSON_AddObjectToObject(request, "Labels");
    json_set_text(labels, OWNER_LABEL, identity->owner);
    json_set_text(labels, BROKER_LABEL, identity->broker);
    return labels;
}

const char *label_of(const cJSON *described, const char *label)
{
    return json_string(json_get(described, "Labels"), label);
}

char *labels_filter(const char *label, const char *value)
{
    scoped(strlist) wanted = {0};
    strlist_adopt(&wanted, xformat("%s=%s", label, value));
    owned(cJSON) *filters = cJSON_CreateObject();
    json_set_strings(filters, "label", &wanted);
    autofree char *text = json_format(filters);
    return engine_escape(text);
}
