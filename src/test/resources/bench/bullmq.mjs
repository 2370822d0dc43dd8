// BullMQ's side of WebhookBench: node bullmq.mjs REDIS_PORT (add FILE ROUNDS | deliver COUNT URLS_FILE SECRET CONCURRENCY)
// Each job carries its whole body, so this side reads no database.
import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import { Queue, Worker } from 'bullmq';

const [port, mode, ...words] = process.argv.slice(2);
const connection = { host: '127.0.0.1', port: Number(port) };

async function add(file, rounds) {
  const queue = new Queue('hooks', { connection });
  const jobs = readFileSync(file, 'utf8').trim().split('\n').map((line) => ({ name: 'hook', data: JSON.parse(line) }));
  for (let round = 0; round < Number(rounds); round++) {
    for (let first = 0; first < jobs.length; first += 1000) await queue.addBulk(jobs.slice(first, first + 1000));
  }
  process.exit(0);
}

function deliver(count, file, secret, concurrency) {
  const urls = readFileSync(file, 'utf8').split('\n');
  const key = Buffer.from(secret.replace('whsec_', ''), 'base64');
  const agent = new http.Agent({ keepAlive: true, maxFreeSockets: Number(concurrency) });
  const send = (job) => new Promise((resolve, reject) => {
    const body = JSON.stringify(job.data);
    const id = `msg_${job.id}`;
    const timestamp = Math.floor(Date.now() / 1000);
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`,
    };
    http.request(urls[job.data.tenant ?? 0], { method: 'POST', agent, headers }, (reply) => reply.resume().on('end', resolve))
      .on('error', reject).end(body);
  });
  let left = Number(count);
  new Worker('hooks', send, { connection, concurrency: Number(concurrency), removeOnComplete: { count: 0 } })
    .on('completed', () => --left === 0 && process.exit(0))
    .on('failed', (_, error) => { throw error; });
}

await { add, deliver }[mode](...words);
