// Starts server-everything's two HTTP transports, and prints their URLs and the
// tools that the official TypeScript client reads.
import { once } from "node:events";
import { Server } from "node:net";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

// It would listen on every interface, and has no setting for that.
const listen = Server.prototype.listen;
let listening;
Server.prototype.listen = function () {
  listening = once(this, "listening").then(() => `http://127.0.0.1:${this.address().port}`);
  return listen.call(this, 0, "127.0.0.1");
};
console.log = console.error;

async function start(transport) {
  await import(`@modelcontextprotocol/server-everything/dist/transports/${transport}.js`);
  return listening;
}

const streamable = `${await start("streamableHttp")}/mcp`;
const sse = `${await start("sse")}/sse`;

const client = new Client({ name: "reference", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(streamable)));
const { tools } = await client.listTools();
await client.close();

process.stdout.write(JSON.stringify({ streamable, sse, tools }) + "\n");
process.stdin.resume().on("end", () => process.exit());
