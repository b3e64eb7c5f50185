// The interpreter's side of "Booted interpreters" in docs/protocol.md.
"use strict";

const fs = require("fs");
const Module = require("module");
const net = require("net");
const path = require("path");
const util = require("util");
const vm = require("vm");

const GUEST = 3;
const SCRIPT = 4;
const MAX_VALUE = 64 * 1024;
const PROXY_PRELOAD = "/tmp/.ctrun-proxy.cjs"; // EGRESS_NODE_PRELOAD

// Where Node itself calls a main module from: the last line of a plain stack trace.
const ENTRY = /(node:\S+):(\d+):(\d+)$/.exec(outermostFrame());

function outermostFrame() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = Infinity;
  const { stack } = new Error();
  Error.stackTraceLimit = limit;
  return stack;
}

// ---- The guest ----

// Calls `onMessage` with each message's strings and the handle of the pipe that came with it.
function connect(onMessage) {
  // Only the kind of pipe that Node uses between processes receives descriptors.
  const { Pipe, constants } = process.binding("pipe_wrap");
  const handle = new Pipe(constants.IPC);
  handle.open(GUEST);
  const socket = new net.Socket({ handle });
  let pieces = [];
  let missing = 0;
  let stdin;

  socket.on("data", (piece) => {
    stdin ??= handle.pendingHandle;
    handle.pendingHandle = undefined;
    pieces.push(piece);
    if ((missing -= piece.length) > 0) return;
    const data = Buffer.concat(pieces);
    missing = 4 + (data.length < 4 ? 0 : data.readUInt32BE()) - data.length;
    if (missing > 0) return;
    // The guest waits for each answer, so nothing follows a message.
    const attached = stdin;
    [pieces, missing, stdin] = [[], 0, undefined];
    onMessage(data.toString("utf8", 4).split("\0").slice(0, -1), attached);
  });
  socket.on("end", () => process.reallyExit(0));
  return socket;
}

function send(socket, ...strings) {
  const message = Buffer.from(`size${strings.join("\0")}\0`);
  message.writeUInt32BE(message.length - 4);
  socket.write(message);
}

// Takes on the folder and the environment of a `run` or a `cell`, and returns the rest.
function takeContext([, folder, count, ...rest]) {
  process.chdir(folder);
  const wanted = new Map(rest.splice(0, count).map((variable) => variable.split(/=(.*)/s)));
  for (const name of Object.keys(process.env)) {
    if (!wanted.has(name)) delete process.env[name];
  }
  for (const [name, value] of wanted) {
    if (process.env[name] !== value) process.env[name] = value;
  }
  return rest;
}

// ---- Programs ----

// Loads what a first console.log and a first import need. It leaves process.stdout alone, since
// opening that makes the descriptor non-blocking.
async function rehearse(modules) {
  const sink = new (require("stream").Writable)({ write: (_data, _encoding, done) => done() });
  new console.Console(sink).log("%s", "text", 1, [{ key: null }]);
  require("tty");
  await import("data:text/javascript,");
  for (const name of modules) {
    try {
      Module.createRequire(path.resolve("main.js"))(name);
    } catch {
      // The program meets the same error if it needs the module.
    }
  }
}

// A function that runs the main module from the position where Node would.
function compileEntry(prepare) {
  const [, filename, line, column] = ENTRY;
  const call = "Module.".padStart(column - 1) + "runMain(file)";
  const options = { filename, lineOffset: line - 2 };
  const body = `const file = prepare();\n${call}`;
  const entry = vm.compileFunction(body, ["Module", "prepare"], options);
  return entry.bind(undefined, Module, prepare);
}

// Once this script has nothing left to do, Node calls process.emit("beforeExit") with no frame on
// the stack and the event loop at rest, as when it starts a main module. The program takes the call.
function runWhenIdle([file, ...args]) {
  process.emit = compileEntry(() => {
    delete process.emit;
    process.on("newListener", restoreBeforeExit);
    process.argv.splice(1, Infinity, path.resolve(file), ...args);
    return fs.realpathSync(file);
  });
}

// Node emits the event again only after another turn of the loop.
function restoreBeforeExit(event) {
  if (event !== "beforeExit") return;
  process.off("newListener", restoreBeforeExit);
  setImmediate(() => {});
}

// ---- Cells ----

class Exit {
  constructor(code) {
    this.code = Number(code ?? process.exitCode ?? 0) & 0xff;
  }
}

function parses(source) {
  try {
    new vm.Script(`(async () => {${source}\n})`);
    return true;
  } catch {
    return false;
  }
}

// The inspector's code belongs to no module, so its import() has nowhere to look, and $mport takes
// its place. Where "@" may stand instead, the word is part of a string or a comment.
function redirectImports(source) {
  return source.replace(/(?<![\w$.#])import(?=\s*\()/g, (word, at) =>
    parses(`${source.slice(0, at)}@${source.slice(at)}`) ? word : "$mport",
  );
}

function importFromWorkingFolder(name, options) {
  const file = path.resolve("cell.js");
  const importer = new Module(file);
  importer._compile(`exports.load = (name, options) => import(name, options)`, file);
  return importer.exports.load(name, options);
}

function defineGlobal(name, value) {
  Object.defineProperty(globalThis, name, { value, configurable: true, writable: true });
}

// Node has no dup2, but a file opens on the lowest free descriptor.
function takeStdin(pipe) {
  fs.closeSync(0);
  fs.openSync(pipe ? `/proc/self/fd/${pipe.fd}` : "/dev/null", "r");
  pipe?.close();

  let stream;
  const open = () =>
    pipe
      ? new net.Socket({ fd: fs.openSync("/proc/self/fd/0", "r"), writable: false })
      : fs.createReadStream("/dev/null");
  const get = () => (stream ??= Object.assign(open(), { fd: 0 }));
  Object.defineProperty(process, "stdin", { get, configurable: true, enumerable: true });
  return () => pipe && stream?.destroy();
}

function describeError(error) {
  if (!util.types.isNativeError(error)) return `Uncaught ${util.inspect(error)}`;
  // The frames beneath the cell's own belong to the inspector and to this script.
  const lines = String(error.stack).split("\n");
  const ours = lines.findIndex((line) => /^ +at .*node:inspector/.test(line));
  if (ours < 0) return util.inspect(error);
  const cell = lines.slice(0, ours).findLastIndex((line) => /^ +at .*<cell-/.test(line));
  const end = cell < 0 ? lines.findIndex((line) => /^ +at /.test(line)) : cell + 1;
  return util.inspect(error).replace(`\n${lines.slice(end).join("\n")}`, "");
}

// Runs cells as the console of a debugger does: they may await, and declare a name again.
class Repl {
  count = 0;
  finish = null; // ends the cell that is running
  inspector = new (require("inspector").Session)();
  interruptible = new vm.Script("$evaluate()", { filename: __filename });

  constructor() {
    this.inspector.connect();
    defineGlobal("$mport", importFromWorkingFolder);
    // So that a cell's output is out before it is done.
    for (const stream of [process.stdout, process.stderr]) stream._handle?.setBlocking(true);
    process.exit = (code) => {
      throw new Exit(code);
    };
    process.on("SIGINT", () => this.interrupt());
    process.on("uncaughtException", (error) => this.fail(error));
  }

  // Resolves to the exit code and, if there is one, the value.
  async run([source, ...args], stdin) {
    const name = `<cell-${++this.count}>`;
    const closeStdin = takeStdin(stdin);
    process.argv.splice(1, Infinity, name, ...args);
    defineGlobal("require", Module.createRequire(path.resolve("cell.js")));
    // A REPL that is given a network after it has started has missed this preload.
    if (process.env.NODE_OPTIONS?.includes(PROXY_PRELOAD)) require(PROXY_PRELOAD);
    const answer = await new Promise((resolve) => {
      this.finish = resolve;
      this.evaluate(`${redirectImports(source)}\n//# sourceURL=${name}`, resolve);
    });
    this.finish = process.exitCode = undefined;
    closeStdin();
    return answer;
  }

  evaluate(expression, finish) {
    const request = { expression, replMode: true, objectGroup: "cell" };
    const conclude = (failure, reply) => {
      if (this.finish !== finish) return; // It was interrupted, and ended later.
      if (failure) return this.fail(failure.message);
      const value = this.fetch(reply.result);
      if (reply.exceptionDetails) return this.fail(value);
      const text = value === undefined ? [] : [clip(util.inspect(value))];
      finish([new Exit().code, ...text]);
    };
    // A turn of the loop lets what the cell left ready print, and its rejections come to light.
    const later = (...outcome) => setImmediate(conclude, ...outcome);
    defineGlobal("$evaluate", () => this.inspector.post("Runtime.evaluate", request, later));
    try {
      this.interruptible.runInThisContext({ breakOnSigint: true });
    } catch {
      this.interrupt();
    }
  }

  // The value that one of the inspector's descriptions stands for.
  fetch({ objectId, unserializableValue, value }) {
    if (!objectId) return unserializableValue ? vm.runInThisContext(unserializableValue) : value;
    defineGlobal("$evaluate", (object) => void (value = object));
    const functionDeclaration = "(object) => $evaluate(object)";
    const call = { objectId, functionDeclaration, arguments: [{ objectId }] };
    this.inspector.post("Runtime.callFunctionOn", call);
    this.inspector.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
    return value;
  }

  fail(error) {
    if (!(error instanceof Exit)) fs.writeSync(2, `${describeError(error)}\n`);
    this.finish?.([error instanceof Exit ? error.code : 1]);
  }

  interrupt() {
    if (!this.finish) return;
    fs.writeSync(2, "Interrupted\n");
    this.finish([130]);
  }
}

function clip(text) {
  const bytes = Buffer.from(text.slice(0, MAX_VALUE).replaceAll("\0", "\\x00"));
  return new TextDecoder().decode(bytes.subarray(0, MAX_VALUE), { stream: true });
}

// ---- Start ----

function main() {
  fs.closeSync(SCRIPT);
  delete require.cache[__filename];
  delete process.mainModule;
  process.execArgv.length = 0;

  let repl;
  const guest = connect(async (message, stdin) => {
    if (message[0] === "preload") {
      await rehearse(message.slice(1));
      send(guest, "ready");
    } else if (message[0] === "cell") {
      repl ??= new Repl();
      send(guest, "done", ...(await repl.run(takeContext(message), stdin)));
    } else {
      runWhenIdle(takeContext(message));
      guest.destroy();
    }
  });
}

main();
