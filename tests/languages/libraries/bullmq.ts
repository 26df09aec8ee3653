// bullmq.js PORT plain|advised [cluster] runs jobs, a delayed one and a flow, and fails unless all complete.
import { FlowProducer, Queue, Worker } from "bullmq";
import { Cluster, Redis } from "ioredis";

setTimeout(() => process.exit(1), 30_000);
const [port, setting, topology] = process.argv.slice(2);
const node = { host: "127.0.0.1", port: Number(port) };
const options = { maxRetriesPerRequest: null };
const connection = topology === "cluster" ? new Cluster([node], { redisOptions: options }) : new Redis({ ...node, ...options });
const name = setting === "advised" ? "{emails}" : "emails";

const queue = new Queue(name, { connection });
await queue.add("now", {});
await queue.add("first", {}, { priority: 1 });
await queue.add("later", {}, { delay: 50 });
await new FlowProducer({ connection }).add({ name: "parent", queueName: name, children: [{ name: "child", queueName: name }] });

let left = 5;
const worker = new Worker(name, async (job) => job.log("working"), { connection });
worker.on("completed", () => {
  if (--left === 0) process.exit(0);
});
