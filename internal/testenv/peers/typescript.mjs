// Serves $TOOLS through versions 1 and 2 of the official TypeScript SDK.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { Server as ServerV1 } from "@modelcontextprotocol/sdk/server/index.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { Server as ServerV2, createMcpHandler } from "@modelcontextprotocol/server";

const tools = JSON.parse(process.env.TOOLS);

function build(Server, listTools) {
  const server = new Server(
    { name: "typescript-sdk", version: "1" },
    { capabilities: { tools: {} }, instructions: process.env.INSTRUCTIONS },
  );
  server.setRequestHandler(listTools, (request) => {
    const from = Number(request.params?.cursor ?? 0);
    const to = from + Number(process.env.PAGE_SIZE);
    return { tools: tools.slice(from, to), ...(to < tools.length && { nextCursor: String(to) }) };
  });
  return server;
}

const v1 = () => build(ServerV1, ListToolsRequestSchema);
const v2 = () => build(ServerV2, "tools/list");
const everyEra = toNodeHandler(createMcpHandler(v2));
const statelessOnly = toNodeHandler(createMcpHandler(v2, { legacy: "reject" }));
const sessions = new Map();

async function streamable(req, res, options) {
  let transport = sessions.get(req.headers["mcp-session-id"]);
  if (!transport) {
    transport = new StreamableHTTPServerTransport({ ...options, onsessioninitialized: (id) => sessions.set(id, transport) });
    await v1().connect(transport);
  }
  await transport.handleRequest(req, res);
}

const routes = {
  "/session": (req, res) => streamable(req, res, { sessionIdGenerator: randomUUID }),
  "/json": (req, res) => streamable(req, res, { enableJsonResponse: true }),
  "/sse": async (req, res) => {
    if (req.method !== "GET") return res.writeHead(404).end();
    const transport = new SSEServerTransport("/messages", res);
    sessions.set(transport.sessionId, transport);
    await v1().connect(transport);
  },
  "/messages": (req, res, url) => sessions.get(url.searchParams.get("sessionId")).handlePostMessage(req, res),
  "/v2": (req, res) => everyEra(req, res),
  "/v2-only": (req, res) => statelessOnly(req, res),
};

const http = createServer((req, res) => {
  const url = new URL(req.url, "http://127.0.0.1");
  const route = routes[url.pathname];
  route ? route(req, res, url) : res.writeHead(404).end();
});
http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}`));
process.stdin.resume().on("end", () => process.exit());
