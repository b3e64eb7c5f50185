// Makes fetch, http and https use the sandbox's proxy, which Node does not do by itself.
// Node loads this ahead of every program, so TLS and fetch stay unloaded until needed.
"use strict";

const http = require("http");
const net = require("net");

const proxyUrl = process.env.https_proxy;
const direct = (process.env.no_proxy || "").split(",").map((host) => host.trim());

// Calls back once with a socket to the host, or with the proxy's reason for refusing.
function openTunnel(host, port, callback) {
  const proxy = new URL(proxyUrl);
  const target = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  http
    .request({
      method: "CONNECT",
      path: target,
      headers: { host: target },
      createConnection: () => net.connect(proxy.port, proxy.hostname),
    })
    .on("connect", (response, socket) => {
      if (response.statusCode === 200) return callback(null, socket);
      socket.destroy();
      const refusal = new Error(`${response.statusCode} ${response.statusMessage}`);
      callback(Object.assign(refusal, { code: "ERR_PROXY_TUNNEL" }));
    })
    .on("error", callback)
    .end();
}

function whenReady(socket, event, callback) {
  socket.once("error", callback).once(event, () => {
    socket.off("error", callback);
    callback(null, socket);
  });
}

function connectForFetch({ hostname, protocol, port }, callback) {
  const host = hostname.replace(/^\[|\]$/g, "");
  const secure = protocol === "https:";
  port = Number(port) || (secure ? 443 : 80);
  const finish = (error, socket) => {
    if (error || !secure) return callback(error, socket);
    const servername = net.isIP(host) ? undefined : host;
    whenReady(require("tls").connect({ socket, host, servername }), "secureConnect", callback);
  };
  if (direct.includes(host)) whenReady(net.connect(port, host), "connect", finish);
  else openTunnel(host, port, finish);
}

// fetch has no option for a proxy, but it sends through the dispatcher in a global symbol. Loading
// it puts a plain Agent there, which is the only way to that class. Any other dispatcher is the
// program's own choice.
function routeFetch() {
  new Headers();
  for (const slot of Object.getOwnPropertySymbols(globalThis)) {
    if (!String(slot.description).startsWith("undici.globalDispatcher.")) continue;
    const Agent = globalThis[slot].constructor;
    if (Agent.name === "Agent") globalThis[slot] = new Agent({ connect: connectForFetch });
  }
}

function hookFetch() {
  const plainFetch = globalThis.fetch;
  let routed = false;
  globalThis.fetch = function fetch(...request) {
    if (!routed) routeFetch();
    routed = true;
    return plainFetch(...request);
  };
}

// Every agent opens its connections in createSocket. One that does its own proxying is left alone.
function hookAgents() {
  const plainCreateSocket = http.Agent.prototype.createSocket;
  http.Agent.prototype.createSocket = function createSocket(request, options, callback) {
    const { host, port, socketPath } = options;
    const proxied = this.proxy || this.options.proxyEnv || this.createSocket !== createSocket;
    if (proxied || socketPath || direct.includes(host))
      return plainCreateSocket.call(this, request, options, callback);

    openTunnel(host, port, (error, socket) => {
      if (error) return callback(error);
      // createSocket calls this before it returns. An https agent starts TLS on `socket`.
      const usual = this.createConnection;
      this.createConnection = (given, done) =>
        this.protocol === "https:" ? usual.call(this, { ...given, socket }, done) : socket;
      try {
        plainCreateSocket.call(this, request, options, callback);
      } finally {
        this.createConnection = usual;
      }
    });
  };
}

if (proxyUrl) {
  if (globalThis.fetch) hookFetch();
  hookAgents();
}
