#include "egress/proxy/route.h"

#include <curl/curl.h>
#include <string.h>

#include "base/text.h"
#include "egress/proxy/dial.h"
#include "egress/proxy/forward.h"

/* Each server on the way may undo one layer of escapes. */
enum { MOST_ESCAPE_LAYERS = 3 };

/* With these, some frameworks serve another path or host than the one in the request line. */
static const char *const rerouting_headers[] = {
    "X-Original-URL", "X-Rewrite-URL", "X-Forwarded-Host", "Forwarded", NULL,
};

/* Some servers split at backslashes too, or ignore what follows a semicolon or a space. */
static bool has_parent_segment(const char *path)
{
    for (const char *at = path; (at = strstr(at, "..")); at++)
        if ((at == path || strchr("/\\", at[-1])) && strchr("/\\;?# \t", at[2]))
            return true;
    return false;
}

bool route_path_escapes(const char *rest)
{
    autofree char *path = xstrndup(rest, strcspn(rest, "?"));
    for (int layer = 0; layer <= MOST_ESCAPE_LAYERS; layer++) {
        if (has_parent_segment(path))
            return true;
        int size;
        char *decoded = curl_easy_unescape(NULL, path, 0, &size);
        bool settled = text_equal(decoded, path);
        bool plain = decoded && text_is_plain((bytes){decoded, (size_t)size});
        free(path);
        path = xstrdup(decoded);
        curl_free(decoded);
        /* Lax decoders have read overlong UTF-8 as dots and slashes. */
        if (!plain || settled)
            return !plain;
    }
    return true;
}

static const egress_route *find_route(const proxy *p, bytes name)
{
    for (size_t i = 0; i < p->route_count; i++)
        if (bytes_equal(name, bytes_of(p->routes[i].name)))
            return &p->routes[i];
    return NULL;
}

static bool check_request(proxy *p, const request *r, const http_url *base, const char *rest)
{
    if (route_path_escapes(rest))
        return proxy_deny(p, &base->server, "the path could lead out of its route",
                          "use a UTF-8 path without \"..\"");
    if (strcasecmp(r->method, "TRACE") == 0 || strcasecmp(r->method, "TRACK") == 0)
        return proxy_deny(p, &base->server, "the method would echo its route's key",
                          "use another method");
    strlist_each (header, &r->headers)
        if (header_is_one_of(header, rerouting_headers))
            return proxy_deny(p, &base->server, "a header could lead out of its route",
                              "send no Forwarded, X-Forwarded-Host, X-Original-URL or "
                              "X-Rewrite-URL");
    return true;
}

static char *join_paths(const char *base, const char *rest)
{
    size_t length = strlen(base);
    if (*rest == '/' && text_ends_with(base, "/"))
        length--;
    return xformat("%.*s%s", (int)length, base, rest);
}

void route_serve(proxy *p, const request *r, const char *target)
{
    const char *name = target + (*target == '/');
    const char *rest = name + strcspn(name, "/?");
    const egress_route *route = find_route(p, (bytes){name, (size_t)(rest - name)});
    http_url url;
    if (!route || !url_parse(&url, route->url)) {
        proxy_reject(p, HTTP_NOT_FOUND,
                     "no route is named \"%.*s\" in the profile's network.routes",
                     (int)(rest - name), name);
        return;
    }
    if (!check_request(p, r, &url, rest))
        return;

    autofree char *path = join_paths(url.rest, rest);
    url.rest = path;
    int upstream = dial_trusted(p, &url.server);
    if (upstream >= 0)
        forward(p, r, &url, upstream, route);
}
