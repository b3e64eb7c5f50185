#include "unit.h"

#include <fcntl.h>

#include "backend/docker/credentials.h"
#include "base/file.h"

/* The credentials as JSON, or else the error's message. */
static char *find(const char *config, const char *registry)
{
    char folder[] = "/tmp/ctrun-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    autofree char *path = path_join(folder, "config.json");
    error err;
    if (config)
        assert_true(file_replace(path, bytes_of(config), &err));
    owned(cJSON) *found = credentials_find(folder, registry, &err);
    folder_remove(AT_FDCWD, folder);
    return found ? json_format(found) : xstrdup(err.message);
}

TEST(config_files_are_read)
{
    /* "dTpwOnE=" is "u:p:q". */
    static const struct {
        const char *config, *registry, *expected;
    } rows[] = {
        {NULL, "r.example", "{}"},
        {"\n", "r.example", "{}"},
        {"{\"auths\": {\"r.example\": {\"auth\": \"dTpwOnE=\"}}}", "r.example",
         "{\"username\":\"u\",\"password\":\"p:q\",\"serveraddress\":\"r.example\"}"},
        {"\xef\xbb\xbf{\"auths\": {\"https://R.example/v2/\": {\"auth\": \"dTpwOnE=\"}}}\r\n",
         "r.example", "\"username\":\"u\""},
        {"{\"auths\": {\"https://index.docker.io/v1/\": {\"identitytoken\": \"t\"}}}", "docker.io",
         "{\"identitytoken\":\"t\",\"serveraddress\":\"https://index.docker.io/v1/\"}"},
        {"{\"auths\": {\"r.example\": {\"auth\": \"dTpwOnE=\"}}}", "r.example.evil", "{}"},
        {"{\"auths\": {\"r.example\": {\"auth\": \"dTpwOnE=\"}}}", "r.example:5000", "{}"},
        {"{\"auths\": {\"r.example\": {\"auth\": \"!\"}}}", "r.example", "not USER:PASSWORD"},
        {"{\"credsStore\": \"absent\"}", "r.example", "docker-credential-absent"},
        {"{\"auths\": ", "r.example", "not valid JSON"},
    };
    for (size_t i = 0; i < COUNT(rows); i++) {
        autofree char *found = find(rows[i].config, rows[i].registry);
        assert_contains(found, rows[i].expected);
    }
}

TEST(the_header_is_padded_base64url)
{
    owned(cJSON) *value = cJSON_CreateString("a>>>???");
    autofree char *header = credentials_header("X", value);
    assert_string_equal(header, "X: ImE-Pj4_Pz8i");
    owned(cJSON) *none = cJSON_CreateObject();
    autofree char *padded = credentials_header("X", none);
    assert_string_equal(padded, "X: e30=");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(config_files_are_read),
        cmocka_unit_test(the_header_is_padded_base64url),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
