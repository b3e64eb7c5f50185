/* Each of these adds its findings to a report. */
#pragma once

#include "admin/doctor/report.h"

/* The state folder and the default profile. */
void check_files(cJSON *report);
/* The engine, its version, cgroups, limits, seccomp and images. True if a container is worth a try.
 */
bool check_engine(cJSON *report);

/* These run a program through `ctrun` itself, and so meet whatever a user would. */
void try_container(cJSON *report);
void try_bubblewrap(cJSON *report);
