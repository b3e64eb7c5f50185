// Makes fetch, http and https use the sandbox's proxy, which Node does not do by itself.
// Node loads this ahead of every program, so it leaves the slow modules unloaded until needed.
"use strict";

const net = require("net");

const proxyUrl = process.env.https_proxy;
const direct = (process.env.no_proxy ?? "").split(",").map((host) => host.trim());

// Calls back once with a socket to the host, or with the proxy's reason for refusing.
function openTunnel(host, port, callback) {
  const proxy = new URL(proxyUrl);
  const target = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  require("http")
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

// fetch has no option for a proxy, but it sends through whatever dispatcher this symbol holds.
// Its own sets the symbol when it loads, and only that instance leads to the class.
function routeFetch() {
  const slot = Symbol.for("undici.globalDispatcher.1");
  new Headers();
  const Agent = globalThis[slot].constructor;
  if (Agent.name !== "Agent") return; // The program has chosen a dispatcher.

  globalThis[slot] = new Agent({
    connect({ hostname, protocol, port }, callback) {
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
    },
  });
}

function whenReady(socket, event, callback) {
  socket.once("error", callback).once(event, () => {
    socket.off("error", callback);
    callback(null, socket);
  });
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

// Every agent, the libraries' own too, opens its connections in createSocket. One that replaces
// createConnection or has a proxy of its own connects to the sandbox, and is left alone.
function hookAgents() {
  const { prototype } = require("http").Agent;
  const plainCreateSocket = prototype.createSocket;
  prototype.createSocket = function createSocket(request, options, callback) {
    const { host, port, socketPath } = options;
    const secure = this.protocol === "https:";
    const usual = secure ? require("https").Agent.prototype : prototype;
    if (socketPath || direct.includes(host) || this.createConnection !== usual.createConnection)
      return plainCreateSocket.call(this, request, options, callback);

    openTunnel(host, port, (error, socket) => {
      if (error) return callback(error);
      // createSocket calls this before it returns. Over TLS, `socket` is what it runs on.
      this.createConnection = (given) =>
        secure ? usual.createConnection.call(this, { ...given, socket }) : socket;
      try {
        plainCreateSocket.call(this, request, options, callback);
      } finally {
        delete this.createConnection;
      }
    });
  };
}

if (proxyUrl) {
  if (globalThis.fetch) hookFetch();
  hookAgents();
}
