#include "base/embed.h"
#include "base/resources.h"
#include "egress/egress.h"

#define SANDBOX_ITSELF "localhost,127.0.0.1,::1,0.0.0.0"

/* Programs disagree on letter case: curl, for one, reads only the lower-case http_proxy. */
static const struct {
    const char *name, *value;
} variables[] = {
    {"http_proxy", SANDBOX_PROXY_URL},  {"HTTP_PROXY", SANDBOX_PROXY_URL},
    {"https_proxy", SANDBOX_PROXY_URL}, {"HTTPS_PROXY", SANDBOX_PROXY_URL},
    {"no_proxy", SANDBOX_ITSELF},       {"NO_PROXY", SANDBOX_ITSELF},
};

extern const embedded_file egress_scripts[];

void egress_set_variables(strlist *env)
{
    for (size_t i = 0; i < COUNT(variables); i++)
        if (!strlist_get(env, variables[i].name))
            strlist_set(env, variables[i].name, variables[i].value);

    const char *given = strlist_get(env, "NODE_OPTIONS");
    autofree char *options =
        xformat("--require " EGRESS_NODE_PRELOAD "%s%s", given ? " " : "", given ? given : "");
    strlist_set(env, "NODE_OPTIONS", options);
}

bytes egress_node_preload(void)
{
    return embedded_find(egress_scripts, "node-proxy.js")->content;
}
