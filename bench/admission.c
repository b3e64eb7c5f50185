/* Usage: bench-admission STATE_FOLDER PROFILE CODE COUNT PAUSE_MS
 *
 * Neither policy nor audit can be switched off, so this does their work for COUNT runs with no
 * sandbox, and prints how many microseconds each took. */
#include <inttypes.h>
#include <unistd.h>

#include "audit/audit.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/random.h"
#include "base/result.h"
#include "policy/policy.h"

static bool admit(audit_log *log, const policy_request *request, const cJSON *result, error *err)
{
    verdict v;
    if (!policy_judge(&v, request, err))
        return false;
    random_id id = random_id_new();
    sha256_digest digest = sha256_of(request->code);
    audit_subject subject = {id.text, "bench", NULL, request->profile->name};
    audit_decision entry = {request->code, &(strlist){0}, risk_name(v.risk),
                            true,          v.reason,      digest.hex};
    return audit_write_decision(log, &subject, &entry, err) &&
           audit_write_outcome(log, &subject, result, err);
}

int main(int argc, char **argv)
{
    scoped(profile) p = {0};
    scoped(language) python = {0};
    uint64_t count, pause_ms;
    error err = {.message = "usage: bench-admission STATE_FOLDER PROFILE CODE COUNT PAUSE_MS"};
    if (argc != 6 || !parse_count(&count, argv[4], &err) ||
        !parse_count(&pause_ms, argv[5], &err) || !profile_load(&p, argv[1], argv[2], &err) ||
        !language_select(&python, argv[1], NULL, NULL, bytes_of(argv[3]), &err))
        return error_report(&err);

    strlist none = {0};
    policy_request request = {&p, &python, bytes_of(argv[3]), &none, &none, &none};
    owned(cJSON) *result = result_new();
    audit_log *log = audit_new(argv[1]);
    for (; count > 0; count--) {
        if (pause_ms > 0)
            usleep((useconds_t)(pause_ms * 1000));
        uint64_t start = clock_us();
        if (!admit(log, &request, result, &err))
            return error_report(&err);
        printf("%" PRIu64 "\n", clock_us() - start);
    }
    audit_free(log);
    return 0;
}
