"""Programs that could tell a booted Node from a plain one, in the form of python_programs.py."""


def module(source):
    return {"main.mjs": source}


PROGRAMS = {
    "identity": """
console.log(__filename, __dirname, require.main === module, process.mainModule === module);
console.log(process.argv, process.execArgv, process.argv0, module.id, module.parent, module.paths);
""",
    "clean_state": """
console.log(Object.getOwnPropertyNames(globalThis), Object.keys(require.cache));
console.log(Object.hasOwn(process, "emit"), process.exitCode, Error.stackTraceLimit);
""",
    "sloppy_mode": "leaked = 1;\nconsole.log(leaked, this, arguments.length);\nreturn;\n",
    "empty": "",
    "bom_shebang": b"#!/usr/bin/env node\r\nconsole.log('\xc3\xa9');\r\n",
    "local_modules": {
        "main.js": "console.log(require('./lib/a'), require('./b.json'), require('c'));\n",
        "lib/a.js": "module.exports = require.main.filename;\n",
        "b.json": '{"b": 2}',
        "node_modules/c/index.js": "module.exports = 'c';\n",
    },
    "missing_module": "require('absent');\n",
    "uncaught": "function inner() { null.x; }\ninner();\n",
    "uncaught_value": "throw { code: 3 };\n",
    "uncaught_later": "setTimeout(() => { throw new RangeError('late'); });\n",
    "uncaught_handled": """
process.on("uncaughtException", (error, origin) => console.log(error.message, origin));
setTimeout(console.log, 5, "still running");
throw new Error("early");
""",
    "rejection": "Promise.reject(new Error('no'));\n",
    "async_throw": "(async () => { await 1; throw new TypeError('later'); })();\n",
    "syntax_error": "console.log('never');\nlet let;\n",
    "stack": "console.log(new Error('here').stack);\nconsole.trace();\n",
    "stack_overflow": "function down() { down(); }\ndown();\n",
    "async_context": """
const storage = new (require("async_hooks").AsyncLocalStorage)();
storage.run(7, () => setTimeout(() => console.log(storage.getStore())));
""",
    "exit": "process.on('exit', (code) => console.log(code));\nprocess.exit(4);\n",
    "exit_code": "process.exitCode = 5;\n",
    "before_exit": """
let turns = 0;
process.on("beforeExit", () => { console.log(turns); if (turns++ < 2) setTimeout(() => {}); });
""",
    "unref": "setTimeout(console.log, 0, 'never').unref();\nconsole.log('out');\n",
    "event_order": """
setImmediate(console.log, "immediate");
setTimeout(console.log, 0, "timeout");
Promise.resolve("promise").then(console.log);
process.nextTick(console.log, "tick");
for (const start = Date.now(); Date.now() - start < 5; );
""",
    "killed": "console.log('before');\nprocess.kill(process.pid);\nsetTimeout(() => {}, 5000);\n",
    "signal_handler": """
const timer = setTimeout(() => {}, 5000);
process.on("SIGINT", (name) => { console.log(name); clearTimeout(timer); });
process.kill(process.pid, "SIGINT");
""",
    "stdin_sync": "console.log(require('fs').readFileSync(0, 'utf8'));\n",
    "stdin_lines": "require('readline').createInterface(process.stdin).on('line', console.log);\n",
    "large_output": "require('fs').writeSync(1, 'x'.repeat(200000));\n",
    "descriptors": """
const fs = require("fs");
const links = fs.readdirSync("/proc/self/fd").map((number) => `/proc/self/fd/${number}`);
const targets = links.filter(fs.existsSync).map((link) => fs.readlinkSync(link));
console.log(targets.filter((target) => /socket|memfd/.test(target)));
""",
    "worker": """
const { Worker, isMainThread, parentPort } = require("worker_threads");
if (isMainThread) new Worker(__filename).on("message", console.log);
else parentPort.postMessage(__filename);
""",
    "fork": """
if (process.send) process.send([process.argv, process.execArgv]);
else require("child_process").fork(__filename, ["child"]).on("message", console.log);
""",
    "subprocess": "require('child_process').execSync('echo /dev/fd/*', { stdio: 'inherit' });\n",
    "http": """
const server = require("http").createServer((_, response) => response.end("hello"));
server.listen(0, "127.0.0.1", () =>
  require("http").get({ host: "127.0.0.1", port: server.address().port }, (response) => {
    response.pipe(process.stdout);
    server.close();
  }));
""",
    "dynamic_import": {
        "main.js": "import('./b.mjs').then((b) => console.log(b.default));\n",
        "b.mjs": "export default import.meta.url;\n",
    },
    "module": module("console.log(import.meta.url, typeof require, process.mainModule, this);\n"),
    "module_await": module("console.log(await Promise.resolve(1), process.argv);\n"),
    "module_unsettled": module("await new Promise(() => {});\n"),
    "module_throw": module("await 1;\nthrow new Error('in a module');\n"),
    "module_missing": module("import 'absent';\n"),
    "module_by_package": {
        "main.js": "import { EOL } from 'os';\nconsole.log([EOL]);\n",
        "package.json": '{"type": "module"}',
    },
    "import_in_script": "import fs from 'fs';\nconsole.log(typeof fs);\n",
}
