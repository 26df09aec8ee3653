// flow.js PORT QUEUE add|work adds a flow of a parent and two children, or works until the parent has their results.
import { FlowProducer, Worker } from "bullmq";
import { Redis } from "ioredis";

setTimeout(() => process.exit(1), 30_000);
const [port, queueName = "", action] = process.argv.slice(2);
const connection = new Redis({ host: "127.0.0.1", port: Number(port), maxRetriesPerRequest: null });

if (action === "add") {
  const children = [
    { name: "child", queueName, data: 20 },
    { name: "child", queueName, data: 22, opts: { jobId: "custom-id" } },
  ];
  await new FlowProducer({ connection }).add({ name: "parent", queueName, children });
  process.exit(0);
}

new Worker<number, number>(
  queueName,
  async (job) => {
    if (job.name === "child") return job.data;
    const results = Object.values(await job.getChildrenValues<number>());
    process.exit(results.reduce((sum, result) => sum + result, 0) === 42 ? 0 : 1);
  },
  { connection },
);
