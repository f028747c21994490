// @ts-check
// One process of a `stocklock bench` run on redis-semaphore. It mirrors ../cycles.c,
// with async tasks for threads. The one argument is a Plan as JSON. It prints "ready", waits for
// the start file, cycles, and prints a Report as JSON.
"use strict";
const fs = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");
const { Redis } = require("ioredis");
const { Mutex } = require("redis-semaphore");

/**
 * @typedef {object} Plan
 * @property {string} url
 * @property {number} workers
 * @property {boolean} oneLock whether all workers of all processes share a lock and its counter
 * @property {number} workMs
 * @property {number} windowMs
 * @property {string} startFile will hold the window's start, in milliseconds of the monotonic clock
 * @property {string} counterFile
 *
 * @typedef {object} Report
 * @property {number[]} timed each worker's cycles inside the window
 * @property {number} cycles all cycles, the warm-up's too
 * @property {number} counted the sum of the counters of unshared locks
 * @property {[number, number][]} waits microseconds, and how many acquires took that long
 *
 * @typedef {{read(): number, write(value: number): void}} Counter
 */

const PATIENCE_MS = 60_000;
const clockOffset = Number(process.hrtime.bigint()) / 1e6 - performance.now();

/** @returns {number} */
const now = () => performance.now() + clockOffset;

/** @returns {Counter} */
function counterInMemory() {
  let count = 0;
  return { read: () => count, write: (value) => void (count = value) };
}

/**
 * Node's processes share no variables; a file in memory is the cheapest thing that they do share.
 * @param {string} path
 * @returns {Counter}
 */
function counterInFile(path) {
  const file = fs.openSync(path, "r+");
  const cell = new Float64Array(1);
  return {
    read() {
      fs.readSync(file, cell, 0, cell.byteLength, 0);
      return cell[0];
    },
    write(value) {
      cell[0] = value;
      fs.writeSync(file, cell, 0, cell.byteLength, 0);
    },
  };
}

/**
 * @param {string} path
 * @returns {Promise<number>}
 */
async function awaitStart(path) {
  for (const giveUpAt = now() + PATIENCE_MS; now() < giveUpAt; await sleep(2)) {
    const text = fs.readFileSync(path, "utf8");
    if (text.endsWith("\n")) return Number(text);
  }
  throw new Error("the run was never started");
}

/**
 * @param {Plan} plan
 * @returns {Promise<Report>}
 */
async function run(plan) {
  // Pipelining speeds up many workers, and only delays a lone one.
  const redis = new Redis(plan.url, { enableAutoPipelining: plan.workers > 1 });
  await redis.ping();
  console.log("ready");
  const from = await awaitStart(plan.startFile);
  const until = from + plan.windowMs;

  /** @type {Map<number, number>} */
  const waits = new Map();
  let cycles = 0;
  let counted = 0;

  /**
   * @param {number} index
   * @returns {Promise<number>} its cycles inside the window
   */
  async function work(index) {
    const name = plan.oneLock ? "bench" : `bench-${process.pid}-${index}`;
    const mutex = new Mutex(redis, name, { acquireTimeout: plan.windowMs + PATIENCE_MS });
    const counter = plan.oneLock ? counterInFile(plan.counterFile) : counterInMemory();
    let timed = 0;
    for (let askedAt = now(); askedAt < until; askedAt = now()) {
      await mutex.acquire();
      const count = counter.read();
      const grantedAt = now();
      while (plan.workMs > 0 && now() < grantedAt + plan.workMs);
      counter.write(count + 1);
      await mutex.release();

      cycles++;
      if (grantedAt < from) continue;
      if (grantedAt < until) timed++;
      const micros = Math.round((grantedAt - askedAt) * 1000);
      waits.set(micros, (waits.get(micros) ?? 0) + 1);
    }
    if (!plan.oneLock) counted += counter.read();
    return timed;
  }

  const timed = await Promise.all(Array.from({ length: plan.workers }, (_, index) => work(index)));
  await redis.quit();
  return { timed, cycles, counted, waits: [...waits] };
}

run(JSON.parse(process.argv[2])).then((report) => console.log(JSON.stringify(report)));
