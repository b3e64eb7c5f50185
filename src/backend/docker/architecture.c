#include "backend/docker/architecture.h"

#include <sys/utsname.h>

#include "base/text.h"

static const struct {
    const char *kernel, *image;
} spellings[] = {
    {"x86_64", "amd64"},    {"aarch64", "arm64"},   {"armv7l", "arm"},
    {"armv6l", "arm"},      {"i686", "386"},        {"loongarch64", "loong64"},
    {"ppc64le", "ppc64le"}, {"riscv64", "riscv64"}, {"s390x", "s390x"},
};

const char *architecture_name(const char *spelling)
{
    for (size_t i = 0; i < COUNT(spellings); i++)
        if (text_equal(spelling, spellings[i].kernel) || text_equal(spelling, spellings[i].image))
            return spellings[i].image;
    return "unknown";
}

const char *own_architecture(void)
{
    struct utsname host;
    uname(&host);
    return architecture_name(host.machine);
}
