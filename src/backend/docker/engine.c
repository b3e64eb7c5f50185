#include "backend/docker/engine.h"

#include <curl/curl.h>

#include "backend/docker/answer.h"
#include "backend/docker/architecture.h"
#include "backend/docker/engine_errors.h"
#include "base/text.h"

enum {
    PING_SECONDS = 10,
    /* A step of a build may be silent for long. */
    SILENCE_SECONDS = 900,
};

typedef struct curl_slist curl_slist;
DEFINE_OWNED(curl_slist, curl_slist_free_all)

struct engine {
    pthread_mutex_t lock;
    route *route;
    engine_contact contact; /* `api` is 0 until the engine has answered */
    cJSON *info;
    _Atomic(const char *) architecture;
    CURL *idle[8]; /* each keeps its connection open */
    size_t idle_count;
};

/* One request and its answer. */
typedef struct {
    const engine_request *request;
    engine_contact contact;
    answer answer;
    error *err;
    bool refused; /* we broke off, and `err` says why */
} exchange;

static void exchange_free(exchange *x)
{
    answer_free(&x->answer);
}

engine *engine_new(void)
{
    /* Left to the first request, this would race between threads in an older libcurl. */
    curl_global_init(CURL_GLOBAL_DEFAULT);
    engine *e = NEW(engine);
    pthread_mutex_init(&e->lock, NULL);
    return e;
}

void engine_free(engine *e)
{
    while (e->idle_count > 0)
        curl_easy_cleanup(e->idle[--e->idle_count]);
    cJSON_Delete(e->info);
    route_free(e->route);
    free(e);
}

/* What answers next may be another version. */
static void forget_engine(engine *e)
{
    LOCKED(&e->lock);
    e->contact.api = 0;
    cJSON_Delete(take(e->info));
}

static size_t on_header(char *data, size_t one, size_t size, void *context)
{
    answer_take_header(&((exchange *)context)->answer, (bytes){data, one * size});
    return size;
}

static size_t on_body(char *data, size_t one, size_t size, void *context)
{
    exchange *x = context;
    x->refused = !answer_take_body(&x->answer, x->request, (bytes){data, one * size}, x->err);
    return x->refused ? 0 : size;
}

static int on_tick(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                   curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    exchange *x = context;
    if (progress_cancelled(x->request->waiter))
        x->refused = !fail(x->err, ERROR_CANCELLED, "cancelled");
    return x->refused;
}

static CURL *borrow_handle(engine *e)
{
    LOCKED(&e->lock);
    CURL *handle = e->idle_count > 0 ? e->idle[--e->idle_count] : curl_easy_init();
    if (!handle)
        abort();
    return handle;
}

static void return_handle(engine *e, CURL *handle)
{
    curl_easy_reset(handle);
    LOCKED(&e->lock);
    if (e->idle_count < COUNT(e->idle))
        e->idle[e->idle_count++] = handle;
    else
        curl_easy_cleanup(handle);
}

static void set_route(CURL *handle, const exchange *x)
{
    autofree char *url = x->contact.api
                             ? xformat("http://docker/v1.%d%s", x->contact.api, x->request->path)
                             : xformat("http://docker%s", x->request->path);
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, x->request->method);
    curl_easy_setopt(handle, CURLOPT_UNIX_SOCKET_PATH, x->contact.route->socket);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
}

static void set_patience(CURL *handle, const exchange *x)
{
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    if (x->request->on_message || x->request->tar.size > 0) {
        curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME,
                         (long)(x->request->on_message ? SILENCE_SECONDS : ENGINE_ANSWER_SECONDS));
    } else {
        curl_easy_setopt(handle, CURLOPT_TIMEOUT,
                         (long)(x->contact.api ? ENGINE_ANSWER_SECONDS : PING_SECONDS));
    }
}

static void set_callbacks(CURL *handle, exchange *x)
{
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, x);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, x);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_tick);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, x);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
}

/* Returns the headers, which must last as long as the transfer, as must `body`. */
static curl_slist *set_body(CURL *handle, const engine_request *request, bytes body)
{
    if (!text_equal(request->method, "GET")) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.size ? body.data : "");
    }
    curl_slist *headers = curl_slist_append(NULL, "Expect:");
    headers = curl_slist_append(headers, request->tar.size ? "Content-Type: application/x-tar"
                                                           : "Content-Type: application/json");
    if (request->header)
        headers = curl_slist_append(headers, request->header);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    return headers;
}

/* True if a whole answer came, whatever its status. */
static bool perform(engine *e, exchange *x)
{
    CURL *handle = borrow_handle(e);
    autofree char *json = x->request->json ? json_format(x->request->json) : NULL;
    owned(curl_slist) *headers =
        set_body(handle, x->request, json ? bytes_of(json) : x->request->tar);
    set_route(handle, x);
    set_patience(handle, x);
    set_callbacks(handle, x);

    CURLcode outcome = curl_easy_perform(handle);
    long number = 0;
    curl_easy_getinfo(handle, CURLINFO_OS_ERRNO, &number);
    return_handle(e, handle);
    if (outcome == CURLE_OK || x->refused)
        return !x->refused;

    forget_engine(e);
    if (outcome == CURLE_COULDNT_CONNECT)
        return engine_fail_to_connect(x->err, x->contact.route, (int)number);
    return engine_fail_to_hear(x->err, x->contact.route, curl_easy_strerror(outcome));
}

static bool locate(engine *e, error *err)
{
    scoped(endpoint) place = {0};
    if (!endpoint_resolve(&place, err))
        return false;
    if (!place.url) {
        autofree char *tried = strlist_join(&place.tried, ", ");
        return fail(err, ERROR_NO_ENGINE,
                    "no container engine found (tried %s); install and start Docker or point "
                    "DOCKER_HOST at its socket, " WITHOUT_ENGINE,
                    tried);
    }
    owned(route) *r = route_parse(&place, err);
    if (!r || !route_open(r, err))
        return false;
    e->route = take(r);
    return true;
}

/* The first choice stands, since our containers are there even if the user switches context. */
static const route *choose_route(engine *e, error *err)
{
    LOCKED(&e->lock);
    return e->route || locate(e, err) ? e->route : NULL;
}

/* No one version serves every engine, so the unversioned ping comes first. */
static bool negotiate(engine_contact *out, engine *e, error *err)
{
    scoped(exchange) ping = {&(engine_request){.method = "GET", .path = "/_ping"}, .err = err};
    if (!(ping.contact.route = choose_route(e, err)) || !perform(e, &ping))
        return false;
    ping.contact.api = ping.answer.api;
    ping.contact.is_podman = ping.answer.is_podman;
    if (ping.contact.api == 0)
        return fail(err, ERROR_NO_ENGINE,
                    "what answers at %s is not a container engine; point DOCKER_HOST at Docker's "
                    "or Podman's socket",
                    ping.contact.route->name);
    if (ping.contact.api < ENGINE_OLDEST_API)
        return fail(err, ERROR_ENGINE,
                    "the engine at %s speaks API 1.%d and ctrun needs 1.%d; upgrade the engine",
                    ping.contact.route->name, ping.contact.api, ENGINE_OLDEST_API);

    LOCKED(&e->lock);
    *out = e->contact = ping.contact;
    return true;
}

bool engine_find(engine_contact *out, engine *e, error *err)
{
    pthread_mutex_lock(&e->lock);
    *out = e->contact;
    pthread_mutex_unlock(&e->lock);
    return out->api != 0 || negotiate(out, e, err);
}

cJSON *engine_ask(engine *e, const engine_request *request, error *err)
{
    scoped(exchange) x = {request, .err = err};
    bool answered = engine_find(&x.contact, e, err) && perform(e, &x);
    if (request->status)
        *request->status = x.answer.status;
    /* An engine that was upgraded under us refuses the old version in this way. */
    if (x.answer.status == 400)
        forget_engine(e);
    return answered ? answer_finish(&x.answer, request, err) : NULL;
}

bool engine_tell(engine *e, const engine_request *request, error *err)
{
    owned(cJSON) *said = engine_ask(e, request, err);
    return said != NULL;
}

cJSON *engine_get(engine *e, error *err, const char *path_format, ...)
{
    scoped(buffer) path = {0};
    va_list arguments;
    va_start(arguments, path_format);
    buffer_vprintf(&path, path_format, arguments);
    va_end(arguments);
    return engine_ask(e, &(engine_request){.method = "GET", .path = buffer_text(&path)}, err);
}

cJSON *engine_info(engine *e, error *err)
{
    pthread_mutex_lock(&e->lock);
    cJSON *info = cJSON_Duplicate(e->info, true);
    pthread_mutex_unlock(&e->lock);
    if (info || !(info = engine_get(e, err, "/info")))
        return info;

    LOCKED(&e->lock);
    if (!e->info)
        e->info = cJSON_Duplicate(info, true);
    return info;
}

const char *engine_architecture(engine *e, error *err)
{
    if (e->architecture)
        return e->architecture;
    owned(cJSON) *info = engine_info(e, err);
    if (!info)
        return NULL;
    e->architecture = architecture_name(json_string(info, "Architecture"));
    return e->architecture;
}

char *engine_escape(const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    char *copy = xstrdup(escaped);
    curl_free(escaped);
    return copy;
}
