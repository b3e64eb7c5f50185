openapi: 3.0.3
info:
  title: ctrun serve
  version: "1"
  description: |
    Runs untrusted code for many tenants. A bearer token is a tenant, with its own sessions,
    profiles, quotas and rate limit.

    Names of sessions and paths of files are query parameters, so any text will do, `..` and `a/b`
    included. An unknown or repeated parameter is refused. Every answer but a 2xx is a `Failure`;
    after a 401 or a 429 nothing has been done.
  license: {name: MIT}
servers:
  - url: http://127.0.0.1:8750
security:
  - token: []

paths:
  /v1/exec:
    post:
      operationId: exec
      summary: Run code or a command
      description: Closing the connection cancels the run.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Job"}
      responses:
        "200":
          description: |
            The program ran, however it ended. With `stream` or `cases` the answer is one `Event`
            a line, and whatever goes wrong after the first byte is told by a `result` event.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Result"}
            application/x-ndjson:
              schema: {$ref: "#/components/schemas/Event"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "500": {$ref: "#/components/responses/Fault"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}

  /v1/sessions:
    get:
      operationId: listSessions
      summary: List the tenant's sessions
      responses:
        "200":
          description: The sessions, by name.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [sessions]
                properties:
                  sessions: {type: array, items: {$ref: "#/components/schemas/Session"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "429": {$ref: "#/components/responses/TooMany"}
        "500": {$ref: "#/components/responses/Fault"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: deleteSession
      summary: End a session's calls and delete its files
      parameters:
        - $ref: "#/components/parameters/Session"
      responses:
        "204": {description: It is gone.}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/TooMany"}
        "500": {$ref: "#/components/responses/Fault"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/file:
    parameters:
      - $ref: "#/components/parameters/Session"
      - name: path
        in: query
        required: true
        description: Relative to `/work`, or absolute within the sandbox.
        schema: {type: string, minLength: 1}
    put:
      operationId: putFile
      summary: Write a file, whole or not at all
      description: Creates the session and the file's folders if need be.
      parameters:
        - name: profile
          in: query
          description: The profile of a session that this call creates.
          schema: {type: string}
      requestBody:
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "204": {description: It is written.}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "500": {$ref: "#/components/responses/Fault"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}
    get:
      operationId: getFile
      summary: Read a file
      responses:
        "200":
          description: The file's bytes.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "500": {$ref: "#/components/responses/Fault"}
        "503": {$ref: "#/components/responses/Unavailable"}
        "507": {$ref: "#/components/responses/DiskFull"}

  /v1/files:
    get:
      operationId: listFiles
      summary: List a folder
      parameters:
        - $ref: "#/components/parameters/Session"
        - name: path
          in: query
          description: The folder; `/work` by default.
          schema: {type: string}
        - name: recursive
          in: query
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: Up to 10,000 entries, with paths relative to the folder.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [entries, entries_truncated]
                properties:
                  entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
                  entries_truncated: {type: boolean}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooMany"}
        "500": {$ref: "#/components/responses/Fault"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/health:
    get:
      operationId: health
      summary: Say whether the service takes calls
      security: []
      responses:
        "200":
          description: It does.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [status]
                properties:
                  status: {type: string, enum: [ok]}
        "400": {$ref: "#/components/responses/Invalid"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      description: The tenant's own, or everyone's for a token made with `--all-metrics`.
      responses:
        "200":
          description: Prometheus's text format.
          content:
            text/plain:
              schema: {type: string}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "429": {$ref: "#/components/responses/TooMany"}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From `ctrun serve token add`.}

  parameters:
    Session:
      name: session
      in: query
      required: true
      description: 1 to 256 bytes of UTF-8.
      schema: {type: string, minLength: 1, maxLength: 256}

  responses:
    Invalid:
      description: "`usage`, `language`, `packages` or `unsafe_file`: the request is at fault."
      content: &failure
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
    Unauthorized:
      description: "`unauthorized`: the token is missing, unknown or revoked."
      headers:
        WWW-Authenticate: {required: true, schema: {type: string}}
      content: *failure
    Forbidden:
      description: |
        `denied`: policy said no, the profile is not the tenant's, or a limit would be raised.
        `quota`: the tenant has too many sessions or stored bytes. `permission_denied`: the
        sandbox's user may not use that path.
      content: *failure
    NotFound:
      description: "`not_found`: there is no such session or file."
      content: *failure
    Conflict:
      description: |
        `is_directory`; `io`: the path cannot be used so; `session`: the call does not fit the
        session; `session_lost` or `sandbox_lost`: the container has gone.
      content: *failure
    TooLarge:
      description: "`too_large`: the body, the code, the arguments or the file."
      content: *failure
    TooMany:
      description: "`rate_limited`, or `too_many_runs` at once."
      headers:
        Retry-After: {required: true, description: Seconds., schema: {type: integer, minimum: 1}}
      content: *failure
    Fault:
      description: The service or its configuration is at fault.
      content: *failure
    Unavailable:
      description: The engine is away, the service is stopping, or the broker is at its capacity.
      headers:
        Retry-After:
          description: Seconds. It comes with `overloaded`, after which nothing ran.
          schema: {type: integer, minimum: 1}
      content: *failure
    DiskFull:
      description: "`disk_full`: there is no room for the file."
      content: *failure

  schemas:
    Bytes:
      description: Text, or any bytes.
      oneOf:
        - type: string
        - type: object
          additionalProperties: false
          required: [base64]
          properties:
            base64: {type: string, format: byte}

    Job:
      type: object
      description: Has exactly one of `code` and `command`. A member that is null counts as absent.
      additionalProperties: false
      properties:
        id:
          description: Comes back in the result.
          oneOf: [{type: string}, {type: integer}]
        code: {type: string}
        command:
          description: A program and its arguments, or one line for `sh -c`.
          oneOf: [{type: array, minItems: 1, items: {type: string}}, {type: string}]
        lang: {type: string, description: Python by default.}
        args: {type: array, items: {type: string}}
        cwd: {type: string}
        with: {type: array, items: {type: string}, description: Packages that the profile lists.}
        stdin: {$ref: "#/components/schemas/Bytes"}
        env: {type: object, additionalProperties: {type: string}}
        files: {type: object, additionalProperties: {$ref: "#/components/schemas/Bytes"}}
        timeout:
          description: Seconds, or text such as `500ms`; at most the profile's.
          oneOf: [{type: number}, {type: string}]
        memory: {type: string, description: Such as `256m`; at most the profile's.}
        cases:
          description: Runs the program once for each, compiling it once.
          type: array
          minItems: 1
          maxItems: 1000
          items:
            type: object
            additionalProperties: false
            properties:
              stdin: {$ref: "#/components/schemas/Bytes"}
        session: {type: string, minLength: 1, maxLength: 256, description: Created on first use.}
        profile:
          type: string
          description: One of the tenant's. By default the session's, or else the tenant's first.
        repl: {type: boolean, description: Keep variables from call to call of the session.}
        stream: {type: boolean, description: Send output as events instead of in the result.}
      example: {code: print(6 * 7)}

    Result:
      type: object
      description: What `ctrun exec --json` prints. Later versions may add keys.
      required: [schema, status, exit_code, signal, error, stdout, stderr, stdout_bytes,
                 stderr_bytes, stdout_truncated, stderr_truncated, duration_ms, files, notices]
      properties:
        id: {description: The job's; absent if it had none.}
        schema: {type: integer, enum: [1]}
        status:
          type: string
          enum: [ok, exit, signal, compile_error, output_limit, denied, timeout, error, cancelled,
                 oom]
        exit_code: {type: integer, nullable: true}
        signal: {type: integer, nullable: true}
        error:
          type: object
          nullable: true
          required: [code, message]
          properties: &error
            code: {type: string}
            message: {type: string}
        stdout: {type: string}
        stderr: {type: string}
        stdout_base64: {type: string, format: byte, description: Where it is not plain UTF-8.}
        stderr_base64: {type: string, format: byte}
        stdout_bytes: {type: integer, description: The true size.}
        stderr_bytes: {type: integer}
        stdout_truncated: {type: boolean, description: Head and tail are kept.}
        stderr_truncated: {type: boolean}
        duration_ms: {type: number}
        cpu_ms: {type: number}
        peak_memory_bytes: {type: integer}
        peak_threads: {type: integer}
        oom_kills: {type: integer}
        disk_bytes: {type: integer, description: What `/work` holds afterwards.}
        files:
          description: What this call created or changed under `/work`.
          type: array
          items:
            type: object
            required: [path, size, mime]
            properties:
              path: {type: string}
              size: {type: integer}
              mime: {type: string}
              base64: {type: string, format: byte, description: For small images.}
        value: {type: string, nullable: true, description: A REPL cell's last expression.}
        blocked_hosts: {type: array, items: {type: string}}
        enforced: {type: object, nullable: true}
        run_id: {type: string, nullable: true}
        sandbox_id: {type: string, nullable: true}
        session: {type: string, nullable: true}
        session_state: {type: string, nullable: true, enum: [new, live, restored, repl_reset, null]}
        profile: {type: string, nullable: true}
        tier: {type: integer, nullable: true}
        risk: {description: The policy's verdict.}
        warm: {type: boolean}
        notices: {type: array, items: {type: string}}

    Event:
      description: One line. Each run, and so each case, ends in a `result`.
      oneOf:
        - type: object
          additionalProperties: false
          required: [event, base64]
          properties:
            event: {type: string, enum: [stdout, stderr]}
            base64: {type: string, format: byte}
        - type: object
          additionalProperties: false
          required: [event, result]
          properties:
            event: {type: string, enum: [result]}
            result: {$ref: "#/components/schemas/Result"}

    Failure:
      description: A result whose `status` is `error`, `denied` or `cancelled`.
      allOf:
        - $ref: "#/components/schemas/Result"
        - type: object
          properties:
            error: {type: object, properties: *error}

    Session:
      type: object
      required: [name, state, profile, disk_bytes, last_used]
      properties:
        name: {type: string}
        state: {type: string, enum: [live, saved, detached]}
        profile: {type: string}
        disk_bytes: {type: integer}
        last_used: {type: string, format: date-time}
        sandbox_id: {type: string, nullable: true}

    Entry:
      type: object
      additionalProperties: false
      required: [path, type, size, mode]
      properties:
        path: {type: string}
        type: {type: string, enum: [file, folder, link]}
        size: {type: integer}
        mode: {type: integer}
