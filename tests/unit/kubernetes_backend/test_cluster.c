#include "unit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "backend/kubernetes/cluster.h"
#include "base/file.h"

/* It prints the settings of a pod that has no kubeconfig. */
static void install_kubectl(const char *folder)
{
    autofree char *path = path_join(folder, "kubectl");
    error err;
    assert_true(file_replace(path, bytes_of("#!/bin/sh\necho {}\n"), &err));
    assert_int_equal(chmod(path, 0700), 0);
    setenv("PATH", folder, true);
    setenv("KUBERNETES_SERVICE_HOST", "cluster.invalid", true);
}

TEST(a_deleted_record_is_made_again)
{
    char home[] = "/tmp/ctrun-test-XXXXXX";
    assert_non_null(mkdtemp(home));
    setenv("CTRUN_HOME", home, true);
    install_kubectl(home);

    autofree char *records = path_join(home, "state/clusters");
    scoped(cluster) first = {0}, second = {0};
    error err;
    assert_true(cluster_current(&first, "/nonexistent", NULL, &err));
    assert_true(folder_remove(AT_FDCWD, records));
    assert_true(cluster_current(&second, "/nonexistent", NULL, &err));
    assert_string_equal(first.id, second.id);
    folder_remove(AT_FDCWD, home);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_deleted_record_is_made_again)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
