// The server to talk to. These libraries have no cluster mode, so on a cluster it is the node that has their tag.
import { Redis } from "ioredis";

export async function nodeFor(tagged: string): Promise<{ host: string; port: number }> {
  const url = new URL(process.env.SERVER_URL ?? process.env.KEYSCHEMA_CLUSTER_URL ?? "");
  const redis = new Redis(url.href);
  const moved = await redis.exists(tagged).then(() => undefined, (error: Error) => error.message.split(":").pop());
  redis.disconnect();
  const node = { host: url.hostname, port: Number(moved ?? url.port) };
  await new Redis(node).exists(tagged);
  return node;
}
