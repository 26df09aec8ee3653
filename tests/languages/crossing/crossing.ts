// crossing.js PORT CALL… makes calls on a cluster with ioredis, as README.md describes.
import { Cluster } from "ioredis";

const [port, ...calls] = process.argv.slice(2);
const connect = () => new Cluster([{ host: "127.0.0.1", port: Number(port) }]);
const [cluster, other] = [connect(), connect()];

async function run(name: string, a: string, b: string): Promise<unknown> {
  switch (name) {
    case "MSET":
    case "MSETNX":
      return cluster.call(name, a, "x", b, "x");
    case "SMOVE":
      return cluster.smove(a, b, "both");
    case "KEYS":
      return cluster.keys(a);
    case "SCAN":
      return cluster.scan(0, "MATCH", a, "COUNT", 1000);
    case "MULTI":
      return cluster.multi().set(a, "x").set(b, "x").exec();
    case "WATCH":
      await cluster.watch(a);
      await other.set(a, "x");
      return cluster.multi().set(b, "x").exec();
    default:
      return cluster.call(name.toLowerCase(), a, b);
  }
}

for (const call of calls) {
  const [name = "", a = "", b = ""] = call.split(" ");
  console.log(await run(name, a, b).then((reply) => `gave ${JSON.stringify(reply)}`, () => "threw"));
}
process.exit(0);
