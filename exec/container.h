/* Running a job in its container, under apptainer. */
#pragma once

#include "exec/exec.h"

/* A URL or a path, from ContainerImage, DockerImage or SingularityImage; NULL if it has none. */
char *container_image(const Ad *ad);

/* All empty for a job that runs without one. */
typedef struct {
    char **command;     /* the words before the job's own */
    char **needed;      /* paths that must be there, or apptainer would only exit with 255 */
    char **environment; /* has the job's variables prevail over the image's */
} Container;

/* `scratch` is NULL if the run has no such directory. */
Container container_plan(const Launch *launch, const char *scratch);
void container_clear(Container *container);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Container, container_clear)
