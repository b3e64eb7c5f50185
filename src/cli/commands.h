/* The commands that `ctrun` carries out itself. Each gets its own name as argv[0]. */
#pragma once

int command_exec(char **argv);
int command_run(char **argv);
int command_shell(char **argv);
int command_session(char **argv);
int command_warm(char **argv);
int command_status(char **argv);
int command_stop(char **argv);
