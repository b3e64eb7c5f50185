#include "guest/kernel_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

uint64_t kernel_number(int fd, const char *label, int base)
{
    char text[4096];
    ssize_t size = fd < 0 ? -1 : pread(fd, text, sizeof text - 1, 0);
    if (size <= 0)
        return KERNEL_UNKNOWN;
    text[size] = '\0';

    const char *line = text;
    while (!text_starts_with(line, label)) {
        line = strchr(line, '\n');
        if (!line++)
            return KERNEL_UNKNOWN;
    }
    const char *digits = line + strlen(label);
    digits += strspn(digits, " \t");
    return isxdigit((unsigned char)*digits) ? strtoull(digits, NULL, base) : KERNEL_UNKNOWN;
}

uint64_t kernel_number_at(const char *path, const char *label, int base)
{
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    return kernel_number(fd, label, base);
}
