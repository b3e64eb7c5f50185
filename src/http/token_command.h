#pragma once

/* `ctrun serve token ...`; argv[0] is "token". Returns the exit code. */
int token_command(char **argv);
