// Calls `route mcp` through the official TypeScript client, and prints what it saw. Usage: node client.cjs ROUTE
"use strict";

const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

/** @param {string} route the path of the binary */
async function callRecommend(route) {
  const client = new Client({ name: "test", version: "1" });
  const env = /** @type {Record<string, string>} */ (process.env);
  await client.connect(new StdioClientTransport({ command: route, args: ["mcp"], env }));
  const { tools } = await client.listTools();
  const result = await client.callTool({ name: "recommend", arguments: {} });
  await client.close();
  console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), result }));
}

callRecommend(process.argv[2]);
