/* Deleting pods. A deletion that cannot reach the API server is repeated in the background for as
 * long as this process lasts; after that, the next broker's sweep finds the pod. */
#pragma once

/* Once the API server has agreed, the pod goes whether or not anyone waits for it. */
void removal_request(const char *pod);
/* Returns when the pod has gone, or when an API server has had the time to restart. */
void removal_await(const char *pod);
