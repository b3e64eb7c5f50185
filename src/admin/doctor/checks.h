/* Each of these adds its findings to a report. */
#pragma once

#include "admin/doctor/report.h"
#include "profile/profile.h"

void check_state(cJSON *report);
/* Loads the profile that `reference` names, or with NULL the default one. */
void check_profile(cJSON *report, profile *out, const char *reference);
/* The engine, its version, cgroups, limits, seccomp and images. True if a container is worth a try.
 */
bool check_engine(cJSON *report);
/* kubectl, the cluster, and the user's rights there. True if a pod is worth a try. */
bool check_cluster(cJSON *report, const profile *p);

/* These run a program through `ctrun` itself, and so meet whatever a user would. */
void try_container(cJSON *report, backend_kind kind, const profile *p);
void try_bubblewrap(cJSON *report);
