#include "unit.h"

#include "backend/docker/request.h"
#include "backend/docker/run_line.h"

static const resource_limits limits = {
    .memory = 512 * MIB, .millicpus = 8000, .pids = 64, .disk = 128 * MIB, .tmp = MIB, .shm = MIB};

static cJSON *parse(const char *text)
{
    error err;
    return json_parse(bytes_of(text), &err);
}

static char *line_for(const confinement *c, const engine_traits *traits)
{
    owned(cJSON) *request = request_new("image", "ls");
    request_confine(request, c, traits);
    request_filter_syscalls(request, traits, "/volume");
    scoped(strlist) words = {0};
    run_line_build(&words, request, (const char *[]){"-l", NULL}, traits->contact.api);
    return strlist_join(&words, " ");
}

TEST(cpus_are_clamped_to_the_engines)
{
    autofree char *known = line_for(&(confinement){.limits = limits}, &(engine_traits){.cpus = 2});
    assert_contains(known, " --cpus=2 ");
    autofree char *unknown = line_for(&(confinement){.limits = limits}, &(engine_traits){0});
    assert_contains(unknown, " --cpus=8 ");
    assert_contains(unknown, " --entrypoint=ls image -l");
}

TEST(a_folders_name_cannot_add_a_mount_option)
{
    scoped(confinement) c = {.limits = limits};
    strlist_add(&c.read, "/a,readonly=false\"");
    autofree char *line = line_for(&c, &(engine_traits){0});
    assert_contains(line, "=type=bind,\"src=/a,readonly=false\"\"\",\"dst=/a,readonly=false\"\"\","
                          "readonly,");
}

TEST(a_mapping_that_only_podman_has_is_spelt_for_its_client)
{
    scoped(confinement) c = {.limits = limits};
    strlist_add(&c.read, "/data");
    owned(cJSON) *request = request_new("image", "ls");
    request_confine(request, &c, &(engine_traits){.contact.is_podman = true});
    json_set_text(json_get(request, "HostConfig"), "UsernsMode", "keep-id");
    scoped(strlist) words = {0};
    run_line_build(&words, request, (const char *[]){NULL}, ENGINE_NEWEST_API);
    autofree char *line = strlist_join(&words, " ");
    assert_string_equal(words.items[0], "podman");
    assert_contains(line, " --userns=keep-id ");
    assert_contains(line, ",readonly,bind-nonrecursive ");
}

TEST(an_operators_seccomp_profile_is_kept)
{
    const confinement c = {.limits = limits};
    owned(cJSON) *info = parse("{\"Architecture\": \"aarch64\"}");
    autofree char *stock = line_for(&c, &(engine_traits){.info = info, .seccomp = SECCOMP_STOCK});
    assert_contains(stock, "seccomp={");
    autofree char *podman = line_for(
        &c, &(engine_traits){.contact.is_podman = true, .info = info, .seccomp = SECCOMP_STOCK});
    assert_contains(podman, " --security-opt=seccomp=/volume/seccomp.json ");
    autofree char *custom = line_for(&c, &(engine_traits){.info = info, .seccomp = SECCOMP_CUSTOM});
    assert_null(strstr(custom, "seccomp"));
}

TEST(declared_volumes_are_found_however_they_are_spelt)
{
    owned(cJSON) *image = parse("{\"Config\": {\"Volumes\": {\"/work/\": {}, \"/x/../tmp\": {}, "
                                "\"//data/.\": {}, \"/data\": {}, \"../logs\": {}}}}");
    owned(cJSON) *request = request_new("image", "ls");
    request_confine(request, &(confinement){.limits = limits}, &(engine_traits){0});
    scoped(strlist) exposed = {0};
    request_exposed_volumes(&exposed, request, image);
    autofree char *joined = strlist_join(&exposed, " ");
    assert_string_equal(joined, "/data /logs");
}

TEST(gvisor_is_known_by_its_program_and_not_its_name)
{
    scoped(engine_traits) traits = {
        .info = parse("{\"DefaultRuntime\": \"safe\", \"Runtimes\": {\"safe\": {\"path\": "
                      "\"/bin/runsc\"}, \"runsc\": {\"path\": \"/opt/runsc/runc\"}}}")};
    assert_true(engine_traits_is_gvisor(&traits, NULL));
    assert_true(engine_traits_is_gvisor(&traits, "safe"));
    assert_false(engine_traits_is_gvisor(&traits, "runsc"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpus_are_clamped_to_the_engines),
        cmocka_unit_test(a_folders_name_cannot_add_a_mount_option),
        cmocka_unit_test(a_mapping_that_only_podman_has_is_spelt_for_its_client),
        cmocka_unit_test(an_operators_seccomp_profile_is_kept),
        cmocka_unit_test(declared_volumes_are_found_however_they_are_spelt),
        cmocka_unit_test(gvisor_is_known_by_its_program_and_not_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
